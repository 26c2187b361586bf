//! Tests of the search page around its results: facets, paging, completion and help.

use regex::regex;

use crate::support::mail::{Pr, diff};
use crate::support::{Archive, Server};

/// Thirty authors' changes under `llvm/lib`, over two days.
fn site() -> (Archive, Server) {
    let opened = |nth: u32| {
        let path =
            ["Transforms/InstCombine/InstCombineAdd.cpp", "Analysis/Cog.cpp"][nth as usize % 2];
        let diff = diff(&format!("llvm/lib/{path}"), "@@ -1 +1 @@\n-a\n+b");
        Pr(nth, "Spin").opened(&format!("{} 9", 2 + nth % 2), &format!("dev{nth}"), "", &diff)
    };
    let mut mails = Vec::from_iter((1..=30).map(opened));
    mails.extend(crate::support::mail::commit(
        "4 9",
        "main",
        "a1",
        "Oil",
        &diff("lld/Lever.cpp", ""),
    ));
    let archive = Archive::of(&mails);
    let server = archive.serve();
    (archive, server)
}

/// The URLs of a facet's values.
fn choices(page: &str, facet: &str) -> Vec<String> {
    let (_, section) = page.split_once(&format!("data-facet=\"{facet}\"")).unwrap();
    let links = regex!("<li><a href=\"/\\?q=([^\"]*)")
        .captures_iter(section.split("</section>").next().unwrap());
    links.map(|link| link[1].replace("%3A", ":").replace("%2F", "/")).collect()
}

#[test]
fn directories_start_where_the_results_branch() {
    let (_archive, server) = site();
    let directories = |query: &str| choices(&server.get(&format!("/?q={query}")).body, "directory");
    assert_eq!(directories(""), ["path:llvm", "path:lld"]);
    assert_eq!(
        directories("Spin"),
        ["Spin+path:llvm/lib/Analysis", "Spin+path:llvm/lib/Transforms"]
    );
    assert_eq!(directories("path:llvm"), ["path:llvm/lib/Analysis", "path:llvm/lib/Transforms"]);
    assert_eq!(
        directories("path:InstCombine"),
        ["path:InstCombine+path:llvm/lib/Transforms/InstCombine"]
    );
}

#[test]
fn one_stray_path_does_not_hold_the_directories_at_the_root() {
    let changed = |path| diff(path, "@@ -1 +1 @@\n-a\n+b");
    let wide = changed("llvm/lib/Cog/Cog.cpp") + &changed("clang/test/cog.c");
    let diffs = [wide, changed("llvm/lib/Cog/Cog.cpp"), changed("llvm/test/Cog/spin.ll")];
    let opened = |(nth, diff): (u32, String)| Pr(nth, "Spin").opened("2 9", "ada", "", &diff);
    let archive = Archive::of(&Vec::from_iter((1..).zip(diffs).map(opened)));
    let page = archive.serve().get("/?q=path:Cog").body;
    let terms = ["llvm/lib", "llvm/test", "clang"].map(|it| format!("path:Cog+path:{it}"));
    assert_eq!(choices(&page, "directory"), terms);
    assert!(page.contains("<span>llvm/lib</span> <b>2</b>"));
}

#[test]
fn a_page_says_what_it_leaves_out_and_keeps_its_length() {
    let (_archive, server) = site();
    let page = server.get("/?q=Spin&limit=5").body;
    assert!(page.contains("The 25 commonest of 30."));
    assert!(page.find("data-facet").unwrap() < page.find("data-item").unwrap());
    assert!(page.contains("aria-label=\"2026-03-03: 15\" tabindex=\"0\""));
    let next =
        regex!("rel=\"next\" href=\"([^\"]*)").captures(&page).unwrap()[1].replace("&#38;", "&");
    assert_eq!(server.get(&next).body.matches("data-item").count(), 5);
    assert!(server.get("/?q=path:InstCombne").body.contains("looser query: path:InstCombine<"));
}

#[test]
fn a_term_is_completed_wherever_it_stops() {
    let (_archive, server) = site();
    for (typed, completions) in [
        ("author:%22Ada+M", &["author:\"Ada Moss\""][..]),
        ("kind:pr,co", &["kind:pr,comment", "kind:pr,commit"]),
        ("path:InstC", &["path:InstCombine", "path:InstCombineAdd.cpp"]),
        ("path:lib/t", &["path:lib/Transforms"]),
        ("path:llvm/", &["path:llvm/lib"]),
        ("path:", &["path:llvm", "path:lld"]),
    ] {
        let body = server.get(&format!("/api/v1/complete?term={typed}")).body;
        assert_eq!(serde_json::from_str::<Vec<String>>(&body).unwrap(), completions, "{typed}");
    }
}

#[test]
fn the_manuals_examples_are_links_that_work() {
    let (_archive, server) = site();
    let help = server.get("/help").body;
    for example in ["q=KnownBits\"", "q=is%3Areverted\"", "q=path%3AInstCombine\"", "records=1"] {
        assert!(help.contains(example), "{example}");
    }
    for link in regex!("href=\"(/[a-z]*\\?q=[^\"]*)").captures_iter(&help) {
        assert_eq!(server.get(&link[1].replace("&amp;", "&")).status, 200, "{}", &link[1]);
    }
}

#[test]
fn a_broad_regex_stops_once_its_page_is_full_and_says_so() {
    let mail = |nth: i64| {
        let date = jiff::Timestamp::from_second(1_700_000_000 + nth * 3600).unwrap();
        let date = date.strftime("%a, %d %b %Y %T +0000");
        format!(
            "From: ada@example.org\nDate: {date}\nMessage-ID: <{nth}@example.org>\nSubject: n{nth}\n\n{nth};\n"
        )
    };
    let archive = Archive::of(&Vec::from_iter((0..26_000).map(mail)));
    let site = archive.serve();
    let titles = |page: &str| {
        Vec::from_iter(regex!(">n([0-9]+)</a>").captures_iter(page).map(|it| it[1].to_owned()))
    };
    let page = site.get("/?q=re:%2200;%22").body;
    assert!(page.contains("<h1>At least 1") && page.contains("only on mail since 2025-"), "{page}");
    assert_eq!(titles(&page)[..2], ["25900", "25800"]);
    let next = &regex!("rel=\"next\" href=\"([^\"]*)").captures(&page).unwrap()[1];
    assert_eq!(titles(&site.get(&next.replace("&#38;", "&")).body)[0], "22900");
    assert_eq!(titles(&site.get("/?q=re:%2200;%22&sort=oldest").body)[0], "100");
    // If no period fills the page, the whole archive is searched.
    assert!(site.get("/?q=re:%22%5E.;%22").body.contains("<h1>10 changes"));
    assert_eq!(archive.count("re:\"00;\""), 259);
}

#[test]
fn facets_count_the_records_of_a_long_change_in_whatever_order_they_came() {
    let (archive, pr) = (Archive::new(), Pr(7, "Spin"));
    let comment = |nth: u32| {
        let word = if nth.is_multiple_of(10) { "tenth" } else { "other" };
        pr.comment(&format!("{} {}", 3 + nth / 20, nth % 20), "bo", word)
    };
    archive.add(&Vec::from_iter((40..80).map(comment)));
    archive.add(&[pr.opened("2 9", "ada", "tenth", &diff("lld/Cog.cpp", "@@ -1 +1 @@\n-a\n+b"))]);
    archive.add(&Vec::from_iter((0..40).map(comment)));
    let by = |facet: &str| archive.run(&["count", "--records", "--by", facet, "tenth"]).ok().stdout;
    assert_eq!(by("kind"), "8\tcomment\n1\tpr\n");
    assert_eq!(by("directory"), "9\tlld\n");
    assert_eq!(by("author"), "9\tada\n");
    assert_eq!(Vec::from_iter(by("day").lines().map(|line| &line[..1])), ["1", "2", "2", "2", "2"]);
}

#[test]
fn the_facets_of_a_broad_search_follow_new_mail_and_new_settings() {
    let (archive, server) = site();
    let kinds = |query: &str| choices(&server.get(&format!("/?q={query}")).body, "kind");
    assert_eq!(kinds("Spin"), ["Spin+kind:pr"]);
    archive.add(&[Pr(1, "Spin").comment("5 9", "bo", "Fine.")]);
    assert_eq!(kinds("Spin"), ["Spin+kind:pr", "Spin+kind:comment"]);

    let query = "(Spin+OR+release:22.x)";
    for (cut, has_commit) in [("2026-03-05", true), ("2026-03-03", false)] {
        let settings = format!("[branch_points]\n\"22.x\" = \"{cut}T00:00:00Z\"\n");
        std::fs::write(archive.dir().join("listlens.toml"), settings).unwrap();
        assert_eq!(kinds(query).iter().any(|it| it.ends_with("kind:commit")), has_commit, "{cut}");
    }
}
