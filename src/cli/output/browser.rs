//! Opens a page in the user's browser.

use std::io::{self, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Also prints the URL, for a machine that has no browser.
pub fn open(url: &str) -> Result<()> {
    writeln!(io::stdout(), "{url}")?;
    let default_opener = if cfg!(target_os = "macos") {
        "open"
    } else if cfg!(windows) {
        "explorer"
    } else {
        "xdg-open"
    };
    let configured = std::env::var("BROWSER").ok().filter(|name| !name.trim().is_empty());
    let words = shell_words::split(configured.as_deref().unwrap_or(default_opener))?;
    let (program, arguments) = words.split_first().context("BROWSER names no program")?;
    let advice = || format!("cannot start {program}; name your browser in BROWSER");
    let status = Command::new(program).args(arguments).arg(url).status().with_context(advice)?;
    // Windows' explorer exits with 1 even when it has opened the page.
    ensure!(status.success() || cfg!(windows), "{program} ended with {status}");
    Ok(())
}
