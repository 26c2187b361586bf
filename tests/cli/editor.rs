//! Handing a change to a browser, and its inline comments to an editor.

use crate::support::mail::{Pr, diff};
use crate::support::{Archive, Output};

const HUNK: &str = "@@ -10,2 +10,2 @@ void spin() {\n   start();\n-  turn(1);\n+  turn(2);";

fn archive() -> Archive {
    let spin = Pr(1, "Spin");
    Archive::of(&[
        spin.opened("2 09", "ada", "", &diff("llvm/lib/Cog.cpp", HUNK)),
        spin.inline("2 10", "bo", HUNK, "Why two?\n\nOne was enough."),
    ])
}

#[test]
fn an_inline_comment_is_one_line_with_its_path_and_number() {
    let archive = archive();
    for command in [["show", "1"], ["search", "kind:inline"]] {
        let lines = archive.run(&[&command[..], &["--format", "vimgrep"]].concat()).ok().stdout;
        assert_eq!(lines, "llvm/lib/Cog.cpp:11:bo (file guessed): Why two? One was enough.\n");
    }
}

#[cfg(unix)]
#[test]
fn show_web_gives_the_browser_the_url() {
    let archive = archive();
    let mut command = archive.command(&["show", "1", "--web"]);
    command.env("BROWSER", "echo opened");
    let output = Output::of(command, "").ok().stdout;
    assert!(output.ends_with("opened https://github.com/llvm/llvm-project/pull/1\n"), "{output}");
}
