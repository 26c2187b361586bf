//! Black-box tests of the binary, one topic a file. They share one executable, which links once.

mod digest;
mod subscriptions;
mod subscriptions_model;
mod subscriptions_news;
mod subscriptions_relay;
mod subscriptions_smtp;
mod subscriptions_web;
mod support;

mod browser;
mod cases;
mod corpus;
mod damage;
mod durability;
mod format;
mod history;
mod history_model;
mod identity;
mod input;
mod limits;
mod live;
mod mime;
mod pages;
mod reading;
mod repeats;
mod search;
mod set_aside;
mod stories;
mod sync;
mod sync_faults;
mod sync_manners;
mod sync_site;
mod terminal;
mod upkeep;
mod web;
