//! Every limit holds, awkward numbers are harmless, and memory follows the work.

mod growth;
mod lengths;
mod numbers;
mod sizes;
mod support;
