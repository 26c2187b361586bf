//! Writes text for people to standard output. On a terminal it adds colour and hyperlinks, fits
//! lines to the width, and uses a pager.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anstyle::{AnsiColor, Style};
use clap::ColorChoice;
use unicode_width::UnicodeWidthChar;

use crate::change::ChangeId;
use crate::search::snippet::Marked;
use crate::text;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const NAME: Style = AnsiColor::Yellow.on_default();
pub const PERSON: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
const MATCH: Style = BAD.bold();

pub fn style_of_state(state: &str) -> Style {
    match state {
        "open" => GOOD,
        "landed" | "relanded" => AnsiColor::Magenta.on_default(),
        "reverted" => BAD,
        _ => DIM,
    }
}

pub fn style_in_hunk(line: &str) -> Style {
    match line.as_bytes().first() {
        Some(b'+') => GOOD,
        Some(b'-') => BAD,
        Some(b'@') => PERSON,
        _ => PLAIN,
    }
}

/// One line of styled text. Control characters are replaced as text is added, so that mail cannot
/// send escape sequences to the terminal.
#[derive(Default)]
pub struct Line(Vec<Span>);

struct Span {
    text: String,
    style: Style,
    url: Option<String>,
}

fn width_of(c: char) -> usize {
    c.width().unwrap_or(0)
}

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.styled(PLAIN, text)
    }

    pub fn styled(self, style: Style, text: impl AsRef<str>) -> Self {
        self.link(style, text, None)
    }

    pub fn link(mut self, style: Style, text: impl AsRef<str>, url: Option<String>) -> Self {
        let text = text::inert(text.as_ref()).replace('\t', "    ").replace('\n', " ");
        self.0.push(Span { text, style, url });
        self
    }

    /// Adds a change's short name, as a link to its page on GitHub or Phabricator.
    pub fn change_name(self, id: &ChangeId) -> Self {
        self.link(NAME, id.short(), id.upstream_url())
    }

    /// Adds text with its matches highlighted.
    pub fn marked(self, style: Style, marked: &Marked) -> Self {
        marked.pieces().into_iter().fold(self, |line, (text, is_marked)| {
            line.styled(if is_marked { MATCH } else { style }, text)
        })
    }

    pub fn append(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().flat_map(|span| span.text.chars()).map(width_of).sum()
    }

    /// Adds spaces until the line is at least `width` columns wide.
    pub fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.plain(" ".repeat(missing))
    }

    /// Cuts a line that is wider than `width` columns, and ends it with an ellipsis.
    pub fn cut(mut self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut room = width.checked_sub(1);
        for span in &mut self.0 {
            span.text.retain(|c| {
                room = room.and_then(|room| room.checked_sub(width_of(c)));
                room.is_some()
            });
        }
        self.styled(DIM, "…")
    }
}

pub struct Terminal {
    out: BufWriter<Box<dyn Write>>,
    pager: Option<Child>,
    is_styled: bool,
    has_printed: bool,
    is_gap_pending: bool,
    /// The width in columns. None for a pipe or a file, where nothing is cut or wrapped.
    pub width: Option<usize>,
}

impl Terminal {
    pub fn new(color: ColorChoice, may_page: bool) -> Self {
        let stdout = io::stdout();
        let supports_color =
            || anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        let is_styled =
            color == ColorChoice::Always || color == ColorChoice::Auto && supports_color();
        let size = terminal_size::terminal_size_of(&stdout);
        let width = size.map(|(width, _)| usize::from(width.0).max(20));
        let mut pager = (may_page && stdout.is_terminal()).then(start_pager).flatten();
        let out: Box<dyn Write> = match pager.as_mut().and_then(|pager| pager.stdin.take()) {
            Some(input) => Box::new(input),
            None => Box::new(stdout),
        };
        let out = BufWriter::new(out);
        Self { out, pager, is_styled, has_printed: false, is_gap_pending: false, width }
    }

    /// Prints a line, cut to the terminal's width.
    pub fn print(&mut self, line: Line) -> io::Result<()> {
        self.print_whole(line.cut(self.width.unwrap_or(usize::MAX)))
    }

    /// Prints text in one style, cut to the terminal's width.
    pub fn line(&mut self, style: Style, text: impl AsRef<str>) -> io::Result<()> {
        self.print(Line::new().styled(style, text))
    }

    pub fn whole_line(&mut self, style: Style, text: impl AsRef<str>) -> io::Result<()> {
        self.print_whole(Line::new().styled(style, text))
    }

    /// Prints a line without cutting it.
    pub fn print_whole(&mut self, line: Line) -> io::Result<()> {
        if std::mem::take(&mut self.is_gap_pending) {
            writeln!(self.out)?;
        }
        self.has_printed = true;
        for Span { text, style, url } in line.0.iter().filter(|span| !span.text.is_empty()) {
            match url {
                _ if !self.is_styled => write!(self.out, "{text}")?,
                Some(url) => {
                    write!(self.out, "\x1b]8;;{url}\x1b\\{style}{text}{style:#}\x1b]8;;\x1b\\")?
                }
                None => write!(self.out, "{style}{text}{style:#}")?,
            }
        }
        writeln!(self.out)
    }

    /// Prints a diff. Tabs stay, so that what is copied from it still applies.
    pub fn diff(&mut self, diff: &str) -> io::Result<()> {
        let mut is_in_hunk = false;
        for (_, line) in text::lines_at(diff) {
            is_in_hunk =
                line.starts_with("@@ ") || is_in_hunk && line.starts_with([' ', '+', '-', '\\']);
            let is_header = || ["diff ", "--- ", "+++ "].iter().any(|it| line.starts_with(it));
            let style = match is_in_hunk {
                true => style_in_hunk(line),
                false if is_header() => BOLD,
                false => PLAIN,
            };
            let span = Span { text: text::inert(line).into(), style, url: None };
            self.print_whole(Line(vec![span]))?;
        }
        Ok(())
    }

    pub fn heading(&mut self, text: &str) -> io::Result<()> {
        self.gap();
        self.line(BOLD, text)
    }

    /// Asks for one blank line before whatever is printed next, unless that is the first line.
    pub fn gap(&mut self) {
        self.is_gap_pending = self.has_printed;
    }

    /// Prints text under an indent, wrapped to the terminal's width.
    pub fn paragraphs(&mut self, indent: usize, style: Style, text: &str) -> io::Result<()> {
        let width =
            self.width.map_or(usize::MAX, |width| width.min(120).saturating_sub(indent).max(10));
        for line in text.lines() {
            for row in textwrap::wrap(&text::inert(line).replace('\t', "    "), width) {
                let indent = if row.is_empty() { 0 } else { indent };
                self.print_whole(Line::new().padded(indent).styled(style, row))?;
            }
        }
        Ok(())
    }

    /// Waits until the reader has left the pager.
    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // The pager ends only once its input is closed.
        self.out = BufWriter::new(Box::new(io::sink()));
        self.pager.iter_mut().for_each(|pager| _ = pager.wait());
    }
}

/// Returns None if the user has set the pager to nothing, or if it does not start.
fn start_pager() -> Option<Child> {
    let configured = ["LISTLENS_PAGER", "PAGER"].iter().find_map(|name| std::env::var(name).ok());
    let words = shell_words::split(configured.as_deref().unwrap_or("less")).ok()?;
    let (program, arguments) = words.split_first()?;
    // As with git, `less` passes colour through, and exits if everything fits on one screen.
    let options = std::env::var_os("LESS").unwrap_or_else(|| "FRX".into());
    Command::new(program).args(arguments).env("LESS", options).stdin(Stdio::piped()).spawn().ok()
}
