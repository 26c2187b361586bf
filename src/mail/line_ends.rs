//! Makes the ends of a mail's lines, and its own end, the same from every container.

pub(super) fn with_lf_ends(bytes: Vec<u8>) -> Vec<u8> {
    if !bytes.contains(&b'\r') {
        return bytes;
    }
    let mut plain = Vec::with_capacity(bytes.len());
    for line in bytes.split(|&b| b == b'\n') {
        let returns = line.iter().rev().take_while(|&&b| b == b'\r').count();
        plain.extend_from_slice(&line[..line.len() - returns]);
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
