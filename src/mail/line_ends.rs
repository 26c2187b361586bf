//! Makes the ends of a mail's lines, and its own end, the same from every container.

/// Tells a carriage return that belongs to a patched file from one that belongs to the journey.
///
/// No diff program ends a hunk's header in one. So where that has none, those below it are the file's.
#[derive(Default)]
pub(super) struct Returns {
    are_in_a_hunk: bool,
}

impl Returns {
    /// How many bytes to take off the end of the next line, which is given without its LF.
    pub fn surplus(&mut self, line: &[u8]) -> usize {
        let returns = line.iter().rev().take_while(|&&b| b == b'\r').count();
        // The commit mailer starts a new line at each "diff".
        let goes_on =
            matches!(line.first(), Some(b' ' | b'+' | b'-' | b'\\')) || line.starts_with(b"diff ");
        self.are_in_a_hunk =
            self.are_in_a_hunk && goes_on || line.starts_with(b"@@ -") && returns == 0;
        if self.are_in_a_hunk { 0 } else { returns }
    }
}

pub(super) fn with_lf_ends(bytes: Vec<u8>) -> Vec<u8> {
    if !bytes.contains(&b'\r') {
        return bytes;
    }
    let (mut plain, mut returns) = (Vec::with_capacity(bytes.len()), Returns::default());
    for line in bytes.split(|&b| b == b'\n') {
        plain.extend_from_slice(&line[..line.len() - returns.surplus(line)]);
        plain.push(b'\n');
    }
    plain.pop();
    plain
}

/// Containers differ in the blank lines that they put after a mail.
pub(super) fn end_in_one_newline(mut bytes: Vec<u8>) -> Vec<u8> {
    let newlines = bytes.iter().rev().take_while(|&&b| b == b'\n').count();
    bytes.truncate(bytes.len() - newlines);
    let has_body = memchr::memmem::find(&bytes, b"\n\n").is_some();
    bytes.extend_from_slice(if has_body { b"\n" } else { b"\n\n" });
    bytes
}
