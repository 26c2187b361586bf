//! How the CLI behaves among other programs, and on an archive that it cannot write to.

use std::process::Stdio;

use crate::support::Archive;
use crate::support::mail::Pr;

fn archive() -> Archive {
    Archive::of(&[
        Pr(1, "Spin").opened("2 10", "amoss", "From now on it spins.", ""),
        Pr(1, "Spin").comment("2 11", "bo", "Good."),
    ])
}

#[test]
fn a_pipe_gets_no_colour_unless_asked() {
    let archive = archive();
    assert!(!archive.run(&["search", "spin"]).ok().stdout.contains('\x1b'));
    let styled = archive.run(&["search", "spin", "--color", "always"]).ok().stdout;
    assert!(
        styled.contains("\x1b]8;;https://github.com/llvm/llvm-project/pull/1\x1b\\"),
        "{styled:?}"
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let archive = archive();
    for command in [
        &["search"][..],
        &["show", "1"],
        &["export"],
        &["count"],
        &["status"],
        &["completions", "zsh"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            archive.command(command).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(
            (output.status.code(), &*String::from_utf8_lossy(&output.stderr)),
            (Some(0), ""),
            "{command:?}"
        );
    }
}

#[test]
fn exit_status_tells_nothing_found_from_an_error() {
    assert_eq!(
        [archive().run(&["show", "2"]).code, Archive::new().run(&["show", "2"]).code],
        [1, 2]
    );
}

#[test]
fn results_as_mbox_are_the_mail() {
    let archive = archive();
    let mbox = archive.run(&["search", "good", "--format", "mbox"]).ok().stdout;
    assert_eq!(mbox.lines().filter(|line| line.starts_with("From ")).count(), 2);
    assert!(mbox.contains("\n>From now on"));
    assert_eq!(archive.run(&["show", "1", "--format", "mbox"]).stdout, mbox);
}

#[cfg(unix)]
#[test]
fn a_read_only_copy_can_be_searched() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    const NOBODY: u32 = 65534;
    let archive = archive();
    let scratch = archive.dir().with_file_name("");
    let chmod = |mode, path: &std::path::Path| {
        assert!(Command::new("chmod").args(["-R", mode]).arg(path).status().unwrap().success())
    };
    // Root may write anywhere, so then the reader is someone else, who needs a binary within reach.
    let is_root = scratch.metadata().unwrap().uid() == 0;
    let binary =
        if is_root { scratch.join("listlens") } else { env!("CARGO_BIN_EXE_listlens").into() };
    if is_root {
        assert!(
            Command::new("cp")
                .arg(env!("CARGO_BIN_EXE_listlens"))
                .arg(&binary)
                .status()
                .unwrap()
                .success()
        );
    }
    // As `cp -r` leaves it: others may read what the archive's own permissions let them.
    assert!(Command::new("chmod").arg("a+rx").arg(&scratch).status().unwrap().success());
    chmod("a-w", &archive.dir());
    let run = |args: &[&str]| {
        let mut command = Command::new(&binary);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.arg("--dir").arg(archive.dir()).args(args).output().unwrap()
    };
    let (found, refused) = (run(&["search", "good"]), run(&["reindex"]));
    chmod("u+w", &archive.dir());
    assert!(String::from_utf8_lossy(&found.stdout).contains("bo, comment: Good."), "{found:?}");
    assert!(String::from_utf8_lossy(&refused.stderr).contains("cannot write to"), "{refused:?}");
}
