//! Finds the names of changes, commits and builds in a digest's own words, so that HTML can link
//! them. Quoted words are left as they are.

use std::collections::BTreeMap;

use regex::regex;

#[derive(Clone, Debug)]
pub struct Links {
    /// What comes before the number in the URL of one of LLVM's pull requests.
    pub pull_requests: String,
    /// The URLs of other changes, of commits and of builds, by their names.
    pub named: BTreeMap<String, String>,
}

impl Links {
    /// `words` in pieces, each with its URL if it is a name.
    pub fn split<'a>(&self, words: &'a str) -> Vec<(&'a str, Option<String>)> {
        let (mut pieces, mut copied) = (Vec::new(), 0);
        for word in regex!(r"[^\s,;:()]+").find_iter(words) {
            let number = word.as_str().strip_prefix('#').and_then(crate::text::number::<u32>);
            let url = self.named.get(word.as_str()).cloned();
            if let Some(url) = url.or_else(|| Some(format!("{}{}", self.pull_requests, number?))) {
                pieces.extend([(&words[copied..word.start()], None), (word.as_str(), Some(url))]);
                copied = word.end();
            }
        }
        pieces.push((&words[copied..], None));
        pieces
    }
}
