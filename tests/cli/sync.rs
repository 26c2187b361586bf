//! Tests of `sync` against a well-behaved site: which files it requests, and how it resumes.

use crate::support::Archive;
use crate::sync_site::{LIST, Site, volume};

/// A site with three finished weekly volumes and an open one, of two messages each. The open
/// volume's `.gz` is behind its `.txt`.
fn weekly_site() -> Site {
    let weeks = ["0302", "0309", "0316", "0323"].map(|day| format!("Week-of-Mon-2020{day}.txt.gz"));
    let site = Site::start(&weeks.each_ref().map(String::as_str));
    for (week, name) in weeks.iter().enumerate() {
        site.put(name, volume(2 * week..2 * week + 2));
    }
    site.put(&weeks[3], volume(6..7));
    site.put("Week-of-Mon-20200323.txt", volume(6..8));
    site
}

#[test]
fn a_first_run_takes_two_weeks_newest_first_and_says_how_to_get_more() {
    let (site, archive) = (weekly_site(), Archive::new());
    let output = site.sync(&archive, &[]).ok();
    assert!(
        output.stderr.contains("llvm-commits: 4 new messages in 2 volumes"),
        "{}",
        output.stderr
    );
    assert!(output.stderr.contains("--since"));
    assert_eq!(site.state().connections, 1);
    assert!(site.state().requests[0].headers["user-agent"].starts_with("listlens/"));
    assert_eq!(
        site.take_log(),
        ["200 Week-of-Mon-20200323.txt", "200 Week-of-Mon-20200316.txt.gz"]
    );
    assert_eq!(archive.count("list:llvm-commits"), 4);
}

#[test]
fn later_runs_reach_as_far_back_and_cost_one_conditional_request_a_volume() {
    let (site, archive) = (weekly_site(), Archive::new());
    site.sync(&archive, &["--since", "2020-03-10"]).ok();
    assert_eq!(archive.count(""), 6);
    site.take_log();

    let output = site.sync(&archive, &[]).ok();
    assert_eq!(output.stderr, "llvm-commits: 0 new messages in 3 volumes\n");
    assert_eq!(
        site.take_log(),
        [
            "304 Week-of-Mon-20200323.txt",
            "304 Week-of-Mon-20200316.txt.gz",
            "304 Week-of-Mon-20200309.txt.gz"
        ]
    );
}

#[test]
fn an_open_volume_is_read_from_its_last_message_on() {
    let (site, archive) = (Site::start(&["2020-March.txt"]), Archive::new());
    site.put("2020-March.txt", volume(0..50));
    site.sync(&archive, &[]).ok();
    site.put("2020-March.txt", volume(0..52));
    site.take_log();

    site.sync(&archive, &[]).ok();
    assert_eq!(
        site.state().requests.last().unwrap().headers["range"],
        format!("bytes={}-", volume(0..49).len())
    );
    assert_eq!(site.take_log(), ["206 2020-March.txt"]);
    assert_eq!(archive.count(""), 52);
}

#[test]
fn a_finished_volume_that_grew_is_read_again() {
    let (site, archive) = (weekly_site(), Archive::new());
    site.sync(&archive, &[]).ok();
    site.put("Week-of-Mon-20200316.txt.gz", volume([4, 5, 99]));
    site.sync(&archive, &[]).ok();
    assert_eq!(archive.count("0099"), 1);
}

#[test]
fn a_mirror_with_only_gzip_gives_the_same_copies_as_ingest() {
    let (site, archive) = (Site::start(&["2020-March.txt.gz"]), Archive::new());
    site.put("2020-March.txt.gz", volume(0..3));
    site.sync(&archive, &[]).ok();
    archive.feed(&["ingest", "--list", LIST, "-"], volume(0..3)).ok();
    let status = archive.run(&["status", "--format", "json"]).json_lines().remove(0);
    assert_eq!((&status["messages"], &status["copies"]), (&3.into(), &3.into()));
}

#[test]
fn the_settings_name_the_site_and_a_missing_list_does_not_stop_the_others() {
    let (site, archive) = (weekly_site(), Archive::new());
    let mut command = archive.command(&["sync"]);
    command.env("LISTLENS_SYNC_URL", &site.url).env("LISTLENS_SYNC_LISTS", "absent,llvm-commits");
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("/absent/: the server says 404"));
    assert_eq!(archive.count(""), 4);
}

#[test]
fn the_proxy_variables_are_honoured() {
    let (site, proxy, archive) = (weekly_site(), Site::start(&[]), Archive::new());
    let mut command = archive.command(&["sync", LIST, "--from", &site.url]);
    command.env("HTTP_PROXY", proxy.url.trim_end_matches("/pipermail/")).output().unwrap();
    assert_eq!((proxy.state().connections, site.state().connections), (1, 0));
}

#[test]
fn forgotten_mail_does_not_come_back() {
    let (site, archive) = (Site::start(&["2020-March.txt.gz"]), Archive::new());
    site.put("2020-March.txt.gz", volume(0..2));
    site.sync(&archive, &[]).ok();
    archive.run(&["forget", "0001@example.org"]).ok();
    site.put("2020-March.txt.gz", volume(0..3));
    site.sync(&archive, &[]).ok();
    assert_eq!((archive.count(""), archive.count("0001")), (2, 0));
}
