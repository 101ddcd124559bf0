mod findings;
mod flows;
mod reconciling;
mod support;
