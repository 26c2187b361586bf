//! A digest as plain text and as Markdown.

use regex::regex;

use super::model::{Digest, Note};

const COLUMNS: usize = 78;

impl Digest {
    /// With `links`, each entry ends with its URL.
    pub fn to_text(&self, links: bool) -> String {
        let mut out = String::new();
        let mut put = |first: usize, rest: usize, words: &str| {
            let (first, rest) = (" ".repeat(first), " ".repeat(rest));
            // A URL or a path must stay whole.
            let options = textwrap::Options::new(COLUMNS)
                .initial_indent(&first)
                .subsequent_indent(&rest)
                .word_separator(textwrap::WordSeparator::AsciiSpace)
                .word_splitter(textwrap::WordSplitter::NoHyphenation)
                .break_words(false);
            out += &textwrap::fill(words, options);
            out.push('\n');
        };
        put(0, 2, &self.heading());
        put(0, 2, &self.summary());
        self.warnings.iter().for_each(|warning| put(0, 2, warning));
        for section in &self.sections {
            put(0, 0, "");
            put(0, 0, &section.heading().to_uppercase());
            for (area, entries) in section.groups() {
                area.into_iter().for_each(|area| put(1, 1, &format!("-- {area}")));
                for entry in entries {
                    put(1, 3, &format!("{} {}", entry.label, entry.title));
                    put(5, 7, &entry.byline());
                    entry.notes.iter().for_each(|note| put(5, 7, &note.sentence()));
                    entry.url.iter().filter(|_| links).for_each(|url| put(5, 5, url));
                }
            }
            for failure in &section.failures {
                put(1, 3, &failure.key);
                put(5, 7, &failure.evidence);
            }
            if let Some(rest) = section.rest() {
                let place = self.url.as_ref().map(|url| format!(": {url}#{}", section.anchor()));
                put(1, 3, &(rest + &place.unwrap_or_default()));
            }
        }
        if let Some(folded) = self.what_was_folded() {
            put(0, 0, "");
            put(0, 2, &folded);
        }
        out
    }

    pub fn to_markdown(&self) -> String {
        let mut blocks = vec![format!("# {}", literal(&self.heading())), literal(&self.summary())];
        blocks.extend(self.warnings.iter().map(|warning| format!("**{}**", literal(warning))));
        for section in &self.sections {
            blocks.push(format!("## {}", section.heading()));
            for (area, entries) in section.groups() {
                blocks.extend(area.map(|area| format!("### {}", literal(area))));
                let mut lines = Vec::new();
                for entry in entries {
                    let [title, byline] = [&entry.title, &entry.byline()].map(|it| literal(it));
                    let label = link(&entry.label, entry.url.as_deref());
                    lines.push(format!("- {label} {title} ({byline})"));
                    let notes = entry.notes.iter().map(|note| literal(&note.sentence()));
                    lines.extend(notes.map(|note| format!("  - {note}")));
                }
                blocks.push(lines.join("\n"));
            }
            blocks.extend(section.failures.iter().map(|failure| {
                let key = link(&failure.key, failure.url.as_deref());
                format!("- {key} {}", literal(&failure.evidence))
            }));
            let place = self.url.as_ref().map(|url| format!("{url}#{}", section.anchor()));
            blocks.extend(section.rest().map(|rest| link(&rest, place.as_deref())));
        }
        blocks.extend(self.what_was_folded());
        blocks.join("\n\n") + "\n"
    }

    fn heading(&self) -> String {
        let bar = if self.query.is_empty() { "" } else { " | " };
        format!("{} ({}){bar}{}", self.title, self.zone, self.query)
    }
}

impl Note {
    fn sentence(&self) -> String {
        match &self.quote {
            Some(quote) => format!("{}: \"{quote}\"", self.text),
            None => self.text.clone(),
        }
    }
}

/// Escapes a line so that Markdown shows it as it is, even at the start of a block.
fn literal(line: &str) -> String {
    let inline = regex!(r"[\\`*_\[\]<>&~#$]").replace_all(line, r"\$0");
    regex!(r"^(\d*)([-+.)])").replace(&inline, r"$1\$2").into_owned()
}

fn link(words: &str, url: Option<&str>) -> String {
    match url {
        Some(url) => format!("[{}](<{}>)", literal(words), url.replace(['<', '>', '\\'], "")),
        None => literal(words),
    }
}
