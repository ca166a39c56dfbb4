//! The `worldcell` command.

fn main() {}
