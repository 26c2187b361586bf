#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| listlens::fuzz::query(text));
