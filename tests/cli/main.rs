//! Black-box tests of the binary, one topic a file. They share one executable, which links once.

mod support;
