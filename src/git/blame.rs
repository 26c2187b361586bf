//! Runs `git blame`, to find the commit that last changed each line of a file.

use anyhow::Result;

use super::checkout::Checkout;
use super::command::output_text;
use crate::text;

/// A line, with its path and number in the commit that last changed it.
#[derive(Clone, Debug)]
pub struct BlamedLine {
    /// The sha is all zeros if the line is not committed.
    pub sha: String,
    /// git puts a path with unusual characters in quotes.
    pub path: String,
    pub number: u32,
    pub text: String,
}

impl Checkout {
    /// Blames the lines with these `numbers`, in `commit` or else in the work tree.
    pub fn blame(
        &self,
        commit: Option<&str>,
        path: &str,
        numbers: &[u32],
    ) -> Result<Vec<BlamedLine>> {
        let ranges = numbers.chunk_by(|a, b| a + 1 == *b);
        let ranges = ranges.map(|run| format!("-L{},{}", run[0], run[run.len() - 1]));
        let mut args = vec!["blame".to_owned(), "--line-porcelain".to_owned()];
        args.extend(ranges.chain(commit.into_iter().chain(["--", path]).map(str::to_owned)));
        let output = output_text(&self.git.bytes(&args, &[])?);

        // Each line of the file follows its own block of headers, and starts with a tab.
        let (mut blamed, mut headers) = (Vec::new(), Vec::<&str>::new());
        for line in output.lines() {
            match line.strip_prefix('\t') {
                Some(text) => blamed.extend(read(&std::mem::take(&mut headers), text)),
                None => headers.push(line),
            }
        }
        Ok(blamed)
    }
}

fn read(headers: &[&str], text: &str) -> Option<BlamedLine> {
    let (sha, numbers) = headers.first()?.split_once(' ')?;
    let path = headers.iter().find_map(|header| header.strip_prefix("filename "))?;
    let number = text::leading_number(numbers)?;
    Some(BlamedLine { sha: sha.to_owned(), path: path.to_owned(), number, text: text.to_owned() })
}
