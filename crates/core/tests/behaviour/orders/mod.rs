mod evidence;
mod findings;
mod flows;
mod property;
mod reconciling;
mod support;
