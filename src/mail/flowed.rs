//! Joins the lines of `format=flowed` text (RFC 3676), which the mail client broke for transport.

/// Joins each line that ends in a space to the next. `deletes_space` is the `delsp` parameter.
pub fn join(text: &str, deletes_space: bool) -> String {
    let mut joined = String::with_capacity(text.len());
    // This is the quote depth of the previous line, if that line continues on this one.
    let mut continued_depth = None;
    for line in text.lines() {
        let unquoted = line.trim_start_matches('>');
        let depth = line.len() - unquoted.len();
        let content = unquoted.strip_prefix(' ').unwrap_or(unquoted);
        let is_signature_separator = content == "-- ";
        // Clients label pasted patches flowed, though their blank lines of context are a space.
        let is_blank = content.trim().is_empty();
        if continued_depth != Some(depth) || is_signature_separator || is_blank {
            joined.extend(continued_depth.map(|_| '\n'));
            joined.push_str(&line[..depth]);
            // A no-break space tells the writer's own `>` from a quote.
            if depth > 0 && !content.is_empty() || content.starts_with('>') {
                joined.push(if depth > 0 { ' ' } else { '\u{a0}' });
            }
        }
        let broken = content.strip_suffix(' ').filter(|_| !is_signature_separator && !is_blank);
        joined.push_str(broken.filter(|_| deletes_space).unwrap_or(content));
        continued_depth = broken.map(|_| depth);
        joined.extend(continued_depth.is_none().then_some('\n'));
    }
    joined
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_join_within_one_depth_of_quoting() {
        let text = "> Is it \n> hot? \n>> It \n>>was.\n>\nVery \nhot.\n  indented\n-- \nAda\n";
        let joined = "> Is it hot? \n>> It was.\n>\nVery hot.\n indented\n-- \nAda\n";
        assert_eq!(super::join(text, false), joined);
        assert_eq!(super::join("ket \ntle  \nlid\n", true), "kettle lid\n");
    }
}
