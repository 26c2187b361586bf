//! Gives a mail the same line ends and the same final newline, whichever kind of file it came in.

/// Tells a carriage return that belongs to a patched CRLF file from one that transport added.
///
/// No diff program ends a hunk's header in CR. So if the header has none, any CR in the hunk's
/// lines belongs to the file.
#[derive(Default)]
pub(super) struct CarriageReturns {
    is_in_hunk: bool,
}

impl CarriageReturns {
    /// How many bytes to take off the end of the next line, which is given without its LF.
    pub fn bytes_to_strip(&mut self, line: &[u8]) -> usize {
        let returns = line.iter().rev().take_while(|&&b| b == b'\r').count();
        // The commit mailer starts a new line at each "diff".
        let continues_hunk =
            matches!(line.first(), Some(b' ' | b'+' | b'-' | b'\\')) || line.starts_with(b"diff ");
        self.is_in_hunk =
            self.is_in_hunk && continues_hunk || line.starts_with(b"@@ -") && returns == 0;
        if self.is_in_hunk { 0 } else { returns }
    }
}

pub(super) fn with_lf_ends(bytes: Vec<u8>) -> Vec<u8> {
    if !bytes.contains(&b'\r') {
        return bytes;
    }
    let mut returns = CarriageReturns::default();
    trim_lines(&bytes, |line| returns.bytes_to_strip(line))
}

/// Takes `excess(line)` bytes off the end of each line, and keeps its LF.
pub(super) fn trim_lines(text: &[u8], mut excess: impl FnMut(&[u8]) -> usize) -> Vec<u8> {
    let mut trimmed = Vec::with_capacity(text.len());
    for line in text.split(|&b| b == b'\n') {
        trimmed.extend_from_slice(&line[..line.len() - excess(line)]);
        trimmed.push(b'\n');
    }
    trimmed.pop();
    trimmed
}

/// Mbox files and digests differ in how many blank lines they put after a mail.
pub(super) fn end_in_one_newline(mut bytes: Vec<u8>) -> Vec<u8> {
    let newlines = bytes.iter().rev().take_while(|&&b| b == b'\n').count();
    bytes.truncate(bytes.len() - newlines);
    let has_body = memchr::memmem::find(&bytes, b"\n\n").is_some();
    bytes.extend_from_slice(if has_body { b"\n" } else { b"\n\n" });
    bytes
}
