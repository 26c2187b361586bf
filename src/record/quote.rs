//! Separates what a mail or a comment quotes from what its writer says.

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passage<'a> {
    New(&'a str),
    Quoted(&'a str),
}

/// Cuts a text into alternating passages. A quote includes the "… wrote:" line above it.
pub fn passages(body: &str) -> Vec<Passage<'_>> {
    let lines: Vec<(usize, &str)> = text::lines_at(body).collect();
    let mut quoted = vec![false; lines.len()];
    let mut in_fence = false;
    for (index, &(_, line)) in lines.iter().enumerate() {
        in_fence ^= line.trim_start().starts_with("```");
        if in_fence {
            continue;
        }
        if starts_unmarked_quote(&lines[index..]) {
            quoted[index..].fill(true);
            break;
        }
        if is_marked(line) {
            quoted[index] = true;
            if index > 0 && !quoted[index - 1] {
                let attribution_start = attribution_start(&lines[..index], line);
                quoted[attribution_start..index].fill(true);
            }
        } else if line.trim().is_empty() && index > 0 {
            quoted[index] = quoted[index - 1];
        }
    }

    let mut next = 0;
    let runs = quoted.chunk_by(|a, b| a == b).map(|run| {
        let start = lines[next].0;
        next += run.len();
        let passage =
            text::trim_blank_lines(&body[start..lines.get(next).map_or(body.len(), |line| line.0)]);
        if run[0] { Passage::Quoted(passage) } else { Passage::New(passage) }
    });
    runs.filter(|passage| *passage != Passage::New("")).collect()
}

/// Returns what the writer says, and what they quote.
pub fn separate(body: &str) -> (String, String) {
    let (mut new, mut quoted) = (Vec::new(), Vec::new());
    for passage in passages(body) {
        match passage {
            Passage::New(text) => new.push(text),
            Passage::Quoted(text) => quoted.push(text),
        }
    }
    (new.join("\n\n"), quoted.join("\n\n"))
}

/// `>From ` is a mailbox's escape and not a quote.
fn is_marked(line: &str) -> bool {
    line.trim_start_matches(' ').starts_with('>') && !line.starts_with(">From ")
}

/// Outlook quotes without `>`, and only puts the old mail's headers above it.
fn starts_unmarked_quote(lines: &[(usize, &str)]) -> bool {
    let starts = |line: &str, name: &str| line.trim_start_matches('*').starts_with(name);
    let first = lines[0].1;
    first.starts_with("--")
        && first.trim_matches([' ', '-']).eq_ignore_ascii_case("original message")
        || starts(first, "From:") && lines.iter().take(4).any(|(_, line)| starts(line, "Sent:"))
}

/// The index in `above` at which "On Monday, Ada wrote:" starts, or its length if there is no such
/// line. That line may be wrapped, even into the first line of the quote.
fn attribution_start(above: &[(usize, &str)], first_marked: &str) -> usize {
    let Some(last) = above.iter().rposition(|(_, line)| !line.trim().is_empty()) else {
        return above.len();
    };
    let line = above[last].1.trim_end();
    if line.starts_with("On ") && first_marked.trim_matches(['>', ' ']) == "wrote:" {
        return last;
    }
    if !(line.ends_with("wrote:") || line.ends_with("writes:")) {
        return above.len();
    }
    let starts_above =
        |upper: &str| upper.starts_with("On ") || line.starts_with('<') && !upper.is_empty();
    let is_wrapped = last > 0 && !line.starts_with("On ") && starts_above(above[last - 1].1);
    last - usize::from(is_wrapped)
}

#[cfg(test)]
mod tests {
    use super::separate;

    #[test]
    fn an_interleaved_reply() {
        let body = "On Monday Ada Moss <\nada@example.org> wrote:\n\n> Why?\n\nBecause.\n>From here on.\n> And?\nNo.";
        let (new, quoted) = separate(body);
        assert_eq!(new, "Because.\n>From here on.\n\nNo.");
        assert_eq!(quoted, "On Monday Ada Moss <\nada@example.org> wrote:\n\n> Why?\n\n> And?");
    }

    #[test]
    fn an_outlook_reply() {
        let (new, quoted) = separate("Agreed.\n\nFrom: Ada Moss\nSent: Monday\n\nShall we?");
        assert_eq!((&*new, &*quoted), ("Agreed.", "From: Ada Moss\nSent: Monday\n\nShall we?"));
    }

    #[test]
    fn a_prompt_in_a_fence_is_new_text() {
        assert_eq!(separate("```\n> run\n```").1, "");
    }
}
