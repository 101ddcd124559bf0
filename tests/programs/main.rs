//! Black-box tests of the `unstuck` program.

mod contract;
mod support;
