//! A simulated shop, and a Stripe simulator that the demo and the tests share.

pub mod stripe;
