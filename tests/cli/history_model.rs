//! Random chains of landings, reverts, relands and backports, against a plain model of each branch.

use fastrand::Rng;

use crate::history::lines;
use crate::support::Archive;
use crate::support::mail::{self, sha};

const RELEASE: &str = "release/22.x";
const PATCHES: usize = 3;
const STEPS: u32 = 30;
const CUT: u32 = 10;

/// One patch on one branch.
#[derive(Clone, Default)]
struct Held {
    is_in: bool,
    /// The commits that put it in and took it out, by turns.
    commits: Vec<String>,
}

struct Model {
    random: Rng,
    main: [Held; PATCHES],
    release: Option<[Held; PATCHES]>,
    head: String,
    mails: Vec<String>,
}

impl Model {
    fn step(&mut self, step: u32) {
        let when = format!("{} {}", 2 + step / 10, 10 + step % 10);
        if step == CUT {
            self.release = Some(self.main.clone());
            return self.mails.push(mail::fork(&when, RELEASE, &self.head));
        }
        let (patch, seed) = (self.random.usize(..PATCHES), format!("c{step:02}e"));
        let on_main = self.main[patch].clone();
        let to_release = self.random.bool() && !on_main.commits.is_empty();
        let (branch, held) = match &mut self.release {
            Some(release) if to_release => (RELEASE, &mut release[patch]),
            _ => ("main", &mut self.main[patch]),
        };
        let log = log(&mut self.random, patch, branch, held, &on_main);
        held.is_in = !held.is_in;
        held.commits.push(sha(&seed));
        let hunks = lines(if held.is_in { '+' } else { '-' }, 0..6);
        let diff = mail::diff(&format!("llvm/lib/Cog{patch}.cpp"), &hunks);
        let [push, with_diff] = mail::commit(&when, branch, &seed, &log, &diff);
        // Words must do where they are there, and the diff where they are not.
        let needs_diff = held.commits.len() == 1 || !log.contains("commit") || log.contains("9f9f");
        self.mails.push(push);
        self.mails.extend(Some(with_diff).filter(|_| needs_diff || self.random.u8(..4) > 0));
        if branch == "main" {
            self.head = seed;
        }
    }
}

/// One of the ways to word the next commit of a patch on a branch.
fn log(random: &mut Rng, patch: usize, branch: &str, held: &Held, on_main: &Held) -> String {
    let Some(first) = on_main.commits.first() else {
        return format!("Spin cog {patch} (#{})", 100 + patch);
    };
    let mut ways = vec!["Turn things around".to_owned()];
    if let Some(last) = held.commits.last() {
        ways.push(format!("Undo\n\nThis reverts commit {last}."));
    }
    if branch == RELEASE && held.is_in != on_main.is_in {
        let picked = on_main.commits.last().unwrap();
        ways.push(format!("Pick\n\n(cherry picked from commit {picked})"));
    }
    if held.is_in {
        ways.push(format!("Undo\n\nThis reverts commit {first}."));
        ways.push(format!("Revert \"Spin cog {patch}\"\n\nThis reverts commit 9f9f9f9f{patch}."));
    } else if branch == "main" {
        ways.push(format!("Again\n\nThis relands commit {first}."));
    }
    random.choice(ways).unwrap()
}

#[test]
fn any_chain_ends_as_its_branches_do_in_any_order() {
    for seed in 0..12 {
        let (main, release, head, mails) = Default::default();
        let mut model = Model { random: Rng::with_seed(seed), main, release, head, mails };
        (0..STEPS).for_each(|step| model.step(step));
        let archive = Archive::of(&model.mails);
        let in_release = archive.find("release:22.x");
        for (patch, held) in model.main.iter().enumerate() {
            let name = format!("#{}", 100 + patch);
            let status = match held.commits.len() {
                0 => continue,
                1 => "landed",
                _ if held.is_in => "relanded",
                _ => "reverted",
            };
            assert_eq!(archive.show(&name)["status"], status, "seed {seed}, {name}");
            let is_released = model.release.as_ref().unwrap()[patch].is_in;
            assert_eq!(in_release.contains(&name), is_released, "seed {seed}, {name}");
        }

        model.random.shuffle(&mut model.mails);
        let other = Archive::new();
        model.mails.chunks(7).for_each(|some| _ = other.add(some));
        assert_eq!(other.everything(), archive.everything(), "seed {seed}");
    }
}
