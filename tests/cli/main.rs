//! Black-box tests of the binary, one topic a file. They share one executable, which links once.

mod digest;
mod subscriptions;
mod subscriptions_smtp;
mod subscriptions_web;
mod support;

mod browser;
mod cases;
mod corpus;
mod input;
mod search;
mod stories;
mod terminal;
mod web;
