//! Tests `patch` and `interdiff` against git itself: git makes the commits, and must get them back.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::mail::{self, Pr};
use crate::support::{Archive, Output, case};

const COG: Pr = Pr(900001, "Spin the cog");
const BASE: &str = "@old = global i8 0\n; Look at the cog.\ndefine void @f() {\n\tret void\n}\n";

struct Repo(TempDir);

impl Repo {
    fn with(files: &[(&str, &str)]) -> Self {
        let repo = Self(TempDir::new().unwrap());
        repo.git(&["init", "-q"]);
        repo.commit("Base", files);
        repo
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    fn feed(&self, args: &[&str], stdin: &str) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.0.path()).env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_DIR");
        git.args(["-c", "user.name=Ada Möss", "-c", "user.email=ada@example.org"]).args(args);
        let output = assert_cmd::Command::from_std(git).write_stdin(stdin).unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn git(&self, args: &[&str]) -> String {
        self.feed(args, "")
    }

    fn commit(&self, message: &str, files: &[(&str, &str)]) {
        for (name, content) in files {
            std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            std::fs::write(self.path(name), content).unwrap();
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "-m", message]);
    }

    /// The mail of a push of the last `commits`.
    fn push(&self, when: &str, commits: usize) -> String {
        let series =
            self.git(&["format-patch", "--stdout", "--no-signature", &format!("-{commits}")]);
        COG.event(when, &format!("https://github.com/amoss updated {{url}}\n\n{series}"))
    }

    fn log(&self) -> String {
        self.git(&["log", "--format=%T %an <%ae>%n%B"])
    }

    #[track_caller]
    fn log_after_applying(&self, patch: &Output) -> String {
        self.feed(&["am"], &patch.stdout);
        self.log()
    }

    fn patch_with_checkout(&self, archive: &Archive) -> Output {
        archive.run(&["patch", "900001", "--checkout", self.0.path().to_str().unwrap()])
    }
}

/// Rewrites a mail as pipermail archives it.
fn archived(mail: &str) -> String {
    let (head, body) = mail.split_once("\n\n").unwrap();
    let kept =
        head.lines().filter(|line| !line.starts_with("From:") && !line.starts_with("Content"));
    let head = Vec::from_iter(kept).join("\n");
    let body = regex::regex!(r"(?-u)([-+,.\w]+)@([-+.\w]+)").replace_all(body, "$1 at $2");
    format!("From: llvm-commits at lists.llvm.org (via llvm-commits)\n{head}\n\n{body}")
}

fn archive_of(mails: &[&str]) -> Archive {
    let archive = Archive::new();
    mails.iter().for_each(|mail| _ = archive.feed(&["ingest", "-"], *mail).ok());
    archive
}

fn patch_of(mail: &str) -> Output {
    archive_of(&[mail]).run(&["patch", "900001"])
}

#[track_caller]
fn assert_doubts(patch: &Output, doubt: &str) {
    assert!(patch.code == 1 && patch.stderr.contains(doubt), "{}: {}", patch.code, patch.stderr);
    assert_eq!(patch.stdout, "");
}

#[test]
fn git_am_recreates_the_commits_of_a_push() {
    let base =
        [("a.ll", BASE), ("old name.txt", "moved\n"), ("gone", "x\n"), ("dos", "a\r\nb\r\n")];
    let repo = Repo::with(&base);
    let edited = BASE.replace("@old", "@new") + "trailing \n\n";
    repo.commit(
        "[IR] [NFC] Spin the cög\n\nFrom now on.",
        &[("a.ll", &edited), ("unended", "a=b")],
    );
    repo.git(&["mv", "old name.txt", "new näme.txt"]);
    repo.git(&["rm", "-q", "gone"]);
    let noise = String::from_iter((0..3000).map(|n| char::from((n * n % 251 % 127) as u8)));
    repo.commit("Move on", &[("dos", "a\r\nc=\r\n"), ("empty", ""), ("a.bin", &noise)]);
    repo.git(&["update-index", "--chmod=+x", "unended"]);
    repo.git(&["commit", "-q", "-m", "Re: modes"]);
    let mail = repo.push("2 9", 3);

    assert_eq!(Repo::with(&base).log_after_applying(&patch_of(&mail).ok()), repo.log());
    let other = Repo::with(&base);
    assert_eq!(
        other.log_after_applying(&other.patch_with_checkout(&archive_of(&[&archived(&mail)])).ok()),
        repo.log()
    );
    let sha = repo.git(&["rev-parse", "HEAD~"]);
    let one =
        archive_of(&[&mail]).run(&["patch", &sha[..12], "--format", "json"]).ok().json_lines();
    assert_eq!(one[0]["commits"].as_array().unwrap().len(), 1);
    assert_eq!(one[0]["commits"][0]["title"], "Move on");
}

#[test]
fn an_at_sign_that_pipermail_replaced_is_reported_or_repaired() {
    let repo = Repo::with(&[("a.ll", BASE)]);
    let edited = BASE.replace("@old", "; Stop at once, or\n; jump foo@bar now\n@modparams");
    repo.commit("Spin", &[("a.ll", &edited), ("new.s", "call f@PLT # Halt at once\n")]);
    let mail = repo.push("2 9", 1);
    let archive = archive_of(&[&archived(&mail)]);

    let patch = archive.run(&["patch", "900001"]);
    assert_doubts(&patch, "a.ll:3: \" at \" may have been \"@\": + at modparams = global i8 0");
    assert!(
        patch
            .stderr
            .contains("intact copy is at https://github.com/llvm/llvm-project/pull/900001.patch")
    );
    let patch = archive.run(&["patch", "900001", "--allow-doubts"]);
    assert!(patch.code == 1 && patch.stdout.contains("DOUBT: "));
    assert!(patch.stdout.contains("+call f@PLT # Halt at once"), "a new file has its hash");
    let shown = archive.run(&["show", "900001", "--diff"]).ok().stdout;
    assert!(shown.contains("Doubt: a.ll:3:") && shown.contains("\n \tret void\n"), "{shown}");
    let shown = archive.run(&["show", "900001", "--diff", "--format", "json"]).json_lines();
    assert_eq!(shown[0]["doubts"].as_array().unwrap().len(), 5);

    let server = archive.serve();
    let refusal = server.get("/patch/llvm/llvm-project%23900001?push=1");
    assert!(refusal.status == 409 && refusal.body.contains("pull/900001.patch"));
    assert!(!server.get("/api/v1/patch?ref=900001").body.contains("\"mbox\""));
    let download = server.get("/patch/llvm/llvm-project%23900001?push=1&allow_doubts=1");
    assert!(download.header("content-disposition").contains("900001-push1-DOUBTFUL.patch"));
    assert!(download.body.contains("Subject: [PATCH] Spin\n"));
    let page = || archive.serve().get("/pr/900001").body;
    assert!(page().contains("lines may have had one"));

    let other = Repo::with(&[("a.ll", BASE)]);
    assert_eq!(other.log_after_applying(&other.patch_with_checkout(&archive).ok()), repo.log());
    archive.feed(&["ingest", "-"], mail).ok();
    let intact = archive.run(&["patch", "900001"]).ok();
    assert_eq!(Repo::with(&[("a.ll", BASE)]).log_after_applying(&intact), repo.log());
    assert!(!page().contains("may have had one"));
}

#[test]
fn every_kind_of_damage_is_reported() {
    let base = [("a.c", "a\n\nb\n"), ("b.c", "x\n")];
    let repo = Repo::with(&base);
    repo.commit("One", &[("a.c", "a\n\nb é c\nd e \n"), ("b.c", "y\n")]);
    repo.commit("Two", &[("b.c", "z\n")]);
    let mail = repo.push("2 9", 2);
    let cut_at = |text: &str| mail[..mail.rfind(text).unwrap()].to_owned();
    let second_blob = &repo.git(&["rev-parse", "--short", "HEAD~:b.c"])[..7];
    for (damaged, doubt) in [
        (cut_at("+z"), "is cut short"),
        (cut_at("@@ -1 +1 @@"), "its diff is missing"),
        (cut_at("diff --git"), "its diff is missing"),
        (cut_at("\nFrom "), "the series has 2 commits"),
        (mail.replacen("diff --git a/b.c", "\nlost", 1), "between its hunks"),
        (mail.replace(" 3 insertions", " 4 insertions"), "diffstat"),
        (mail.replace("+z", "+y"), "replaces lines by the same lines"),
        (mail.replace("+d e", "+d\ne"), "its lines were wrapped"),
        (mail.replace("\n \n", "\n\n").replace("e \n", "e\n"), "lost the spaces"),
        (mail.replace("charset=utf-8", "charset=utf-8; format=flowed"), "flowed text"),
        (
            mail.replace("charset=utf-8", "charset=iso-8859-1"),
            "a.c:3: in commit 1, the mail's charset",
        ),
        (mail.replace('é', "\u{fffd}"), "not UTF-8"),
        (archived(&mail).replace('é', "?"), "\"?\" may have been"),
        (mail.replace(&format!("index {second_blob}"), "index 1234567"), "such as a merge"),
    ] {
        assert_doubts(&patch_of(&damaged), doubt);
    }
    let (volume, cut) = (Archive::new(), archived(&cut_at("z\n")));
    let separator = "From llvm-commits at lists.llvm.org  Mon Mar  2 09:00:00 2026\n";
    volume.feed(&["ingest", "-"], format!("{separator}{cut}"));
    assert_doubts(&volume.run(&["patch", "900001"]), "in the middle of a line");
    let altered = archive_of(&[&mail.replace("+d e \n", "+d e\n")]);
    assert_doubts(&Repo::with(&base).patch_with_checkout(&altered), "does not have the hash");
    let asked = archived(&mail.replace('é', "?"));
    archive_of(&[&asked, &archived(&COG.comment("2 10", "bo", "Touché"))])
        .run(&["patch", "900001"])
        .ok();
}

#[test]
fn a_checkout_puts_back_carriage_returns() {
    let repo = Repo::with(&[("a.bat", "a\r\nb\r\n")]);
    repo.commit("Spin", &[("a.bat", "a\r\nc\r\n")]);
    let archive = archive_of(&[&repo.push("2 9", 1).replace('\r', "").replace('\n', "\r\n")]);
    assert_doubts(&archive.run(&["patch", "900001"]), "CRLF");
    let other = Repo::with(&[("a.bat", "a\r\nb\r\n")]);
    assert_eq!(other.log_after_applying(&other.patch_with_checkout(&archive).ok()), repo.log());
    assert!(
        archive
            .run(&["patch", "900001", "--checkout", "nowhere"])
            .stderr
            .contains("no git checkout")
    );
}

#[test]
fn a_diff_in_a_message_is_not_applied() {
    let repo = Repo::with(&[("a.c", "a\n"), ("b.c", "b\n")]);
    let pasted = mail::diff("b.c", "@@ -1 +1 @@\n-b\n+wrong");
    repo.commit(&format!("Spin\n\nFrom: Bo <bo@example.org>\n---\n{pasted}"), &[("a.c", "c\n")]);
    let other = Repo::with(&[("a.c", "a\n"), ("b.c", "b\n")]);
    let log = other.log_after_applying(&patch_of(&repo.push("2 9", 1)).ok());
    assert_eq!(log.lines().next(), repo.log().lines().next());
    assert!(log.contains("\n+wrong\n"));
}

#[test]
fn commit_mail_subversion_and_phabricator_become_gits_form() {
    let above = |lines: usize, last: &str| "\n".repeat(lines) + last;
    let repo = Repo::with(&[
        ("llvm/lib/Transforms/Scalar/Cog.cpp", &above(11, "  spinLeft();\n")),
        ("llvm/lib/CodeGen/Pulley.cpp", &above(6, "  lift(1);\n")),
    ]);
    let archive = archive_of(&[&case("commit-svn"), &case("phab-created"), &case("commit-git")]);
    repo.log_after_applying(&archive.run(&["patch", "r900201"]).ok());
    let log = repo.log_after_applying(&archive.run(&["patch", "D900302"]).ok());
    assert!(log.contains("[CodeGen] Size the pulley by its load\n\nA fixed size"), "{log}");
    assert!(log.contains("Mara Quill <mara@example.org>\nTeach the cog pass"), "{log}");
    assert_eq!(
        repo.git(&["show", "HEAD:llvm/test/Transforms/Cog/spin.ll"]),
        "declare void @spin()\n"
    );
    assert!(
        archive.run(&["patch", "13a4a5d", "--allow-doubts"]).stdout.contains("\n+  ptrdiff_t Gap")
    );

    let svn =
        |from, to| archive_of(&[&case("commit-svn").replace(from, to)]).run(&["patch", "r900201"]);
    let property =
        format!("@spin()\n\nPropchange: llvm/trunk/a\n{}\n    svn:executable = *", "-".repeat(78));
    assert_doubts(&svn("@spin()", &property), "its mode");
    assert_doubts(&svn("@@ -0,0 +1 @@\n+declare void @spin()", "Binary file"), "it is binary");
    assert_doubts(
        &svn("Modified:\n", "Modified:\n    llvm/trunk/b.c\n"),
        "llvm/b.c: its diff is missing",
    );
}

#[test]
fn a_push_is_not_given_as_the_commit_that_landed() {
    let diff = |line| mail::diff("a.c", &format!("@@ -1 +1 @@\n-a\n+{line}"));
    let [pushed, committed] = mail::commit("4 9", "main", "a1", "Spin (#900001)", &diff("landed"));
    let archive = Archive::of(&[COG.opened("2 9", "amoss", "", &diff("first")), pushed]);
    assert_doubts(&archive.run(&["patch", "900001"]), "it landed as a1a1a1a1a");
    archive.add(&[committed]);
    assert!(archive.run(&["patch", "900001"]).ok().stdout.contains("\n+landed\n"));
    assert!(archive.run(&["patch", "900001", "--push", "1"]).ok().stdout.contains("\n+first\n"));
    let missing = archive.run(&["patch", "900001", "--push", "2"]);
    assert_eq!((missing.code, &*missing.stdout), (2, ""));
    assert!(missing.stderr.contains("#900001 has only push 1"));
}

#[test]
fn the_last_of_several_landed_commits_has_a_doubt() {
    let commit = |when, seed, title: &str, edit| {
        let log = format!("{title}\n\nDifferential Revision: https://reviews.llvm.org/D900301");
        mail::commit(when, "main", seed, &log, &mail::diff("a.c", &format!("@@ -1 +1 @@\n{edit}")))
    };
    let undo = format!("Revert \"Spin\"\n\nThis reverts commit {}.", mail::sha("a1"));
    let archive = Archive::of(&commit("2 9", "a1", "Spin", "-a\n+b"));
    archive.add(&mail::commit(
        "3 9",
        "main",
        "b2",
        &undo,
        &mail::diff("a.c", "@@ -1 +1 @@\n-b\n+a"),
    ));
    archive.add(&commit("4 9", "c3", "Reland \"Spin\"", "-a\n+b"));
    archive.run(&["patch", "D900301"]).ok();
    archive.add(&commit("5 9", "d4", "Add what was forgotten", "-b\n+c"));
    assert_doubts(&archive.run(&["patch", "D900301"]), "this is only the last");
}

#[test]
fn an_update_with_no_diff_is_reported() {
    let diff = |line| mail::diff("a.c", &format!("@@ -1 +1 @@\n-a\n+{line}"));
    let archive = Archive::of(&[
        COG.opened("2 9", "amoss", "", &diff("b")),
        COG.updated("3 9", "amoss", &diff("b")),
        COG.updated("4 9", "amoss", ""),
    ]);
    let said = archive.run(&["interdiff", "900001"]).stdout;
    assert!(said.contains("it was updated later") && !said.contains("same edits"), "{said}");
}

#[test]
fn an_interdiff_leaves_out_what_a_rebase_brought() {
    let base = String::from_iter((1..=40).map(|n| format!("line {n}\n")));
    let edited = |base: &str, word: &str| {
        base.replace("line 10\n", "line 10\nsame\n").replace("line 30\n", &format!("{word}\n"))
    };
    let first = Repo::with(&[("a.c", &base), ("b.c", "b\n")]);
    first.commit("Spin", &[("a.c", &edited(&base, "left")), ("b.c", "c\n")]);
    let new_base = format!("upstream\n{}", base.replace("line 9\n", "upstream 9\n"));
    let second = Repo::with(&[("a.c", &new_base), ("b.c", "b\n")]);
    second.commit("Spin", &[("a.c", &edited(&new_base, "left")), ("b.c", "c\n")]);
    second.commit("Turn round", &[("a.c", &edited(&new_base, "<right>"))]);
    let archive = archive_of(&[&first.push("2 9", 1), &second.push("3 9", 2)]);

    let hunks = "@@ -28,7 +29,7 @@ line 26\n line 27\n line 28\n line 29\n-left\n+<right>\n line 31\n line 32\n line 33\n";
    let found =
        archive.run(&["interdiff", "900001", "--format", "json"]).ok().json_lines().remove(0);
    assert_eq!(
        found["files"],
        json!([{"path": "a.c", "rebased": true, "notes": [], "hunks": hunks}])
    );
    assert_eq!(found["notes"][0], "New commit: Turn round");
    assert!(
        archive
            .run(&["interdiff", "900001", "--pushes", "2..1"])
            .stdout
            .contains("-<right>\n+left\n")
    );
    assert_eq!(archive.run(&["interdiff", "900001", "--pushes", "1..3"]).code, 2);

    let site = archive.serve();
    let api = |path: &str| serde_json::from_str::<Value>(&site.get(path).body).unwrap();
    assert_eq!(api("/api/v1/interdiff?ref=900001&pushes=1..2"), found);
    assert_eq!(api("/api/v1/patch?ref=900001&push=2")["vouched"], true);
    let page = site.get("/interdiff/llvm/llvm-project%23900001?from=1&to=2").body;
    assert!(page.contains("<code>+&#60;right&#62;</code>") && !page.contains("upstream"), "{page}");
    for (path, status) in [("/interdiff/900001?to=x", 400), ("/patch/900001?push=9", 404)] {
        assert_eq!(site.get(path).status, status, "{path}");
    }
}
