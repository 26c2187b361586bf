//! Black-box tests of the binary, one topic a file. They share one executable, which links once.

mod support;

mod browser;
mod cases;
mod corpus;
mod input;
mod search;
mod stories;
mod terminal;
mod web;
