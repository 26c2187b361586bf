//! Runs the commands of the manual, and checks its links.
//!
//! Each code block runs in a scratch home folder, on its own copy of the demo's archive. A block
//! that has the line `cd ~/llvm-project` runs in an invented checkout instead, on an archive of
//! that checkout alone. In a `console` block, the lines below a command must be in its output.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use rayon::prelude::*;
use regex::regex;
use tempfile::TempDir;

use crate::repository::{Repository, code};
use crate::support::mail::note;
use crate::support::{Archive, Output, Server};
use crate::sync_site::{self, Site};

/// The starts of lines that `.ci/recipe-check` runs, since they need Postfix.
const LEFT_TO_CI: [&str; 1] = ["llvm: \"|"];

/// Other ways to start listlens, which need an installation or a build.
const LAUNCHERS: [&str; 3] = [
    "cargo run --release --",
    "ExecStart=/usr/local/bin/listlens --dir /var/lib/listlens",
    "sudo -u listlens listlens --dir /var/lib/listlens",
];

const EXAMPLE_SITE: &str = "https://lists.example.org/pipermail/";
const ENTER_CHECKOUT: &str = "cd ~/llvm-project";
const CRASH: &str =
    "opt: llvm/include/llvm/ADT/SmallVector.h:301: Assertion `idx < size()' failed.";

struct Page {
    path: PathBuf,
    text: String,
}

/// A command of a code block, with the output that the manual shows for it.
struct Example {
    command: String,
    shown: Vec<String>,
}

impl Page {
    fn all() -> Vec<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
        let docs = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
        let paths = docs
            .chain(["README.md", "CHANGELOG.md", "index/README.md"].map(|name| root.join(name)));
        paths.map(|path| Self { text: fs::read_to_string(&path).unwrap(), path }).collect()
    }

    fn events(&self) -> Vec<Event<'_>> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES).collect()
    }

    /// The language and the text of each code block.
    fn code_blocks(&self) -> Vec<(String, String)> {
        let block = |pair: &[Event<'_>]| match pair {
            [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(text)] => {
                Some((language.to_string(), text.to_string()))
            }
            _ => None,
        };
        self.events().windows(2).filter_map(block).collect()
    }
}

fn examples(language: &str, block: &str) -> Vec<Example> {
    let mut examples = Vec::<Example>::new();
    for line in block.lines() {
        if language == "console" && !line.starts_with("$ ") {
            examples.last_mut().unwrap().shown.push(line.to_owned());
            continue;
        }
        let line = line.trim_start_matches("$ ").to_owned();
        let line = LAUNCHERS.iter().fold(line, |line, launcher| line.replace(launcher, "listlens"));
        // What a pipeline does with listlens's output is left out, and so is a comment.
        if let Some(found) = regex!(r"^((?:.* \| )?listlens .*?)(?: +[|#].*)?$").captures(&line) {
            examples.push(Example { command: found[1].to_owned(), shown: Vec::new() });
        } else if !LEFT_TO_CI.iter().any(|start| line.starts_with(start)) {
            assert!(!regex!(r"\blistlens [a-z-]").is_match(&line), "no test runs this: {line}");
        }
    }
    examples
}

fn subcommand(command: &str) -> &str {
    regex!(r"\blistlens ([a-z]+)").captures(command).unwrap().get(1).unwrap().as_str()
}

/// A copy of the archive that `listlens demo` serves.
fn demo_archive() -> Archive {
    let archive = Archive::new();
    let mut demo = archive.command(&["demo", "--listen", "127.0.0.1:0"]);
    // The demo is killed, so it cannot remove its scratch folder.
    demo.env("TMPDIR", archive.dir().parent().unwrap());
    let mut process = demo.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
    let _stopped_on_return = Server { url: String::new(), process };
    let folder =
        lines.find_map(|line| Some(regex!(r"--dir (\S+)").captures(&line.ok()?)?[1].to_owned()));
    copy_folder(Path::new(&folder.unwrap()), &archive.dir());
    archive
}

/// A clone with a release and two of its versions. Its `HEAD` has a commit that upstream lacks.
fn checkout() -> Repository {
    let repository = Repository::new();
    let commit = |title: &str, turn: usize| {
        let body = code(&[(40, &format!("  setSpokes(Wheel, {turn});"))]).repeat(4);
        let file = format!("void Value::setName() {{\n{body}}}\n");
        repository.commit(title, &[("llvm/lib/IR/Value.cpp", &file)]);
    };
    (0..6).for_each(|turn| commit(&format!("[IR] Turn the wheel {turn} times"), turn));
    repository.git("commit -q --amend --no-edit --author 'Bo Lind <bo@example.org>'");
    repository.publish("main");
    repository.git("switch -q -c release");
    for version in [0, 3] {
        commit(&format!("Bump version to 22.1.{version}"), 10 + version);
        repository.git(&format!("tag llvmorg-22.1.{version}"));
    }
    repository.publish("release/22.x");
    repository.git("switch -q -c fork main");
    commit("[IR] Turn the wheel our own way", 20);
    repository
}

fn copy_folder(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).into_iter().flatten() {
        let copy = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy).unwrap();
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
}

/// What the examples run on.
struct Fixtures {
    demo: Archive,
    checkout: Repository,
    checkout_archive: Archive,
}

impl Fixtures {
    fn new() -> Self {
        let (checkout, checkout_archive) = (checkout(), Archive::new());
        checkout.ingest(&checkout_archive, &[]).ok();
        Self { demo: demo_archive(), checkout, checkout_archive }
    }

    fn terminal(&self, is_in_checkout: bool) -> Terminal {
        let home = TempDir::new().unwrap();
        let path = |name: &str| home.path().join(name);
        let archive = if is_in_checkout { &self.checkout_archive } else { &self.demo };
        copy_folder(&archive.dir(), &path("archive"));
        copy_folder(self.checkout.path(), &path("llvm-project"));
        let folder = path(if is_in_checkout { "llvm-project" } else { "" });
        for name in ["new", "cur"] {
            fs::create_dir_all(path("Mail/llvm-commits").join(name)).unwrap();
        }
        fs::write(path("Mail/llvm-commits/new/1"), note(1, "Hello")).unwrap();
        fs::write(folder.join("crash.txt"), CRASH).unwrap();
        fs::write(folder.join("fix.diff"), self.checkout.git("diff main") + "\n").unwrap();
        let lists = Site::start(&["2026-March.txt"]);
        lists.put("2026-March.txt", sync_site::volume([1]));
        Terminal { home, folder, lists }
    }
}

/// A user's shell, in which `sync` reaches only a site on loopback and mail goes to the outbox.
struct Terminal {
    home: TempDir,
    folder: PathBuf,
    lists: Site,
}

impl Terminal {
    fn shell(&self, command: &str) -> Command {
        let command = command.replace(EXAMPLE_SITE, &self.lists.url);
        assert!(!command.contains("--from") || command.contains(&self.lists.url), "{command}");
        let binaries = Path::new(env!("CARGO_BIN_EXE_listlens")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", &command]).current_dir(&self.folder).env_clear();
        shell
            .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
            .env("HOME", self.home.path())
            .env("TMPDIR", self.home.path())
            .env("BROWSER", "true")
            .env("LISTLENS_DIR", self.home.path().join("archive"))
            .env("LISTLENS_ME", "hlindqvist")
            .env("LISTLENS_SYNC_URL", &self.lists.url)
            .env("LISTLENS_SYNC_LISTS", sync_site::LIST);
        shell
    }

    fn run(&self, Example { command, shown }: &Example) -> Result<(), String> {
        if ["serve", "demo"].contains(&subcommand(command)) {
            let server = Server::start(self.shell(&format!("exec {command} --listen 127.0.0.1:0")));
            let status = server.get("/").status;
            return if status == 200 { Ok(()) } else { Err(format!("status {status}")) };
        }
        let Output { code, stdout, stderr } = Output::of(self.shell(command), "");
        // An audit that lists something exits with 1. Every other example must find something.
        if code > i32::from(subcommand(command) == "audit") {
            return Err(format!("exit status {code}\n{stderr}"));
        }
        // The manual marks with `…` where it has left out lines, or the end of a line.
        let mut printed = stdout.lines();
        let is_printed = |line: &&String| match line.strip_suffix('…') {
            Some(start) => start.is_empty() || printed.any(|it| it.starts_with(start)),
            None => printed.any(|it| it == *line),
        };
        match shown.iter().take_while(is_printed).count() {
            count if count == shown.len() => Ok(()),
            count => Err(format!("its output lacks this line:\n{}\n\n{stdout}", shown[count])),
        }
    }
}

fn help(subcommand: &[&str]) -> String {
    Archive::new().run(&[subcommand, &["--help"]].concat()).ok().stdout
}

#[test]
fn the_help_of_search_lists_the_qualifiers_however_it_is_asked_for() {
    let by_name = Archive::new().run(&["help", "search"]).ok().stdout;
    assert!(by_name.contains("Qualifiers:\n") && by_name.contains("\n  reviewer: "), "{by_name}");
    assert_eq!(help(&["search"]), by_name);
}

#[test]
fn every_command_in_a_code_block_works() {
    let fixtures = Fixtures::new();
    let mut blocks = Vec::new();
    for page in Page::all() {
        for (language, block) in page.code_blocks() {
            let examples = examples(&language, &block);
            if !examples.is_empty() {
                let terminal = fixtures.terminal(block.lines().any(|it| it == ENTER_CHECKOUT));
                blocks.push((page.path.clone(), terminal, examples));
            }
        }
    }
    let failures = blocks.par_iter().flat_map_iter(|(page, terminal, examples)| {
        examples.iter().filter_map(move |example| {
            let failure = terminal.run(example).err()?;
            Some(format!("{}: `{}`: {failure}\n", page.display(), example.command))
        })
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn every_subcommand_has_an_example() {
    let blocks = Vec::from_iter(Page::all().iter().flat_map(Page::code_blocks));
    let examples = blocks.iter().flat_map(|(language, block)| examples(language, block));
    let shown = BTreeSet::from_iter(examples.map(|it| subcommand(&it.command).to_owned()));
    let help = help(&[]);
    let (commands, _) = help.split_once("Options:").unwrap();
    for found in regex!(r"(?m)^  ([a-z]+)  ").captures_iter(commands) {
        assert!(&found[1] == "help" || shown.contains(&found[1]), "{} has no example", &found[1]);
    }
}

/// A command inside a sentence may have placeholders, so it cannot be run as it stands.
#[test]
fn every_command_in_a_sentence_exists_and_has_its_flags() {
    for page in Page::all() {
        for event in page.events() {
            if let Event::Code(code) = event
                && regex!("^listlens [a-z]").is_match(&code)
            {
                let help = help(&[subcommand(&code)]);
                for flag in regex!("--[a-z-]+").find_iter(&code) {
                    assert!(help.contains(flag.as_str()), "{}: {code}", page.path.display());
                }
            }
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchors = |text: &str| {
        let headings = regex!(r"(?m)^#+ (.*)").captures_iter(text);
        let anchor = |heading: &str| regex!(r"[^\w -]").replace_all(heading, "").replace(' ', "-");
        BTreeSet::from_iter(headings.map(|found| anchor(&found[1].to_lowercase())))
    };
    let mut broken = Vec::new();
    for page in Page::all() {
        for event in page.events() {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
            {
                let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
                let target = if file.is_empty() {
                    page.path.clone()
                } else {
                    page.path.with_file_name(file)
                };
                let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).contains(anchor);
                if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                    broken.push(format!("{}: {dest_url}", page.path.display()));
                }
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
