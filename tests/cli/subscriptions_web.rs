//! Subscribing, managing and leaving on the site.

use crate::digest::eventful_day;
use crate::subscriptions::{collect, database, own_page, subscribe, text_of};
use crate::support::{Archive, Reply, Server};

const FORM: (&str, &str) = ("Content-Type", "application/x-www-form-urlencoded");

pub fn post(server: &Server, path: &str, body: &str) -> Reply {
    server.request("POST", path, &[FORM, ("X-Forwarded-Host", "evil.example")], body)
}

/// `send` waits for the server's own round, so all that was queued is there afterwards.
fn delivered(archive: &Archive) -> Vec<String> {
    archive.run(&["send"]).ok();
    collect(archive)
}

fn confirmation_link(mail: &str) -> String {
    let text = text_of(mail);
    let link = text.split_whitespace().find(|word| word.contains("/subscribe/confirm"));
    link.unwrap().strip_prefix("https://lists.example.org").unwrap().to_owned()
}

fn site() -> (Archive, Server) {
    let archive = Archive::of(&eventful_day());
    archive.file("archive/listlens.toml", "base_url = 'https://lists.example.org'");
    let server = archive.serve();
    (archive, server)
}

fn listed(archive: &Archive) -> String {
    archive.run(&["subscriptions", "list"]).ok().stdout
}

#[test]
fn the_operator_is_told_of_a_confirmation_that_expires_undelivered() {
    let archive = Archive::of(&eventful_day());
    archive.file("archive/outbox", "a file where the Maildir should be");
    post(&archive.serve(), "/subscribe", "email=ada%40example.org&q=SLP");
    let round = archive.run(&["send", "--as-of", "2099-01-01"]);
    assert!(round.code == 2 && round.stderr.contains("expired undelivered"), "{}", round.stderr);
}

#[test]
fn a_fault_on_the_digests_page_keeps_its_form() {
    let (_archive, server) = site();
    for (asked, kept) in [("q=lld&tz=Mars/Olympus", "Mars/Olympus"), ("q=kind:comit", "kind:comit")]
    {
        let page = server.get(&format!("/digest?{asked}"));
        assert!(page.status == 400 && page.body.contains(&format!("value=\"{kept}\"")), "{asked}");
    }
}

#[test]
fn a_visitor_subscribes_manages_and_deletes() {
    let (archive, server) = site();
    assert!(server.get("/subscribe?q=SLP").body.contains("would have sent 2 mails"));
    assert_eq!(post(&server, "/subscribe", "email=ada%40example.org&q=SLP").status, 200);
    let link = confirmation_link(&delivered(&archive).concat());
    assert!(server.get(&link).body.contains("SLP"));
    assert_eq!(listed(&archive), "");

    let own = post(&server, &link, "").header("location").to_owned();
    assert_eq!(listed(&archive), "1\tada@example.org\tdaily at 08:00 UTC\tactive\tSLP\n");
    assert_eq!(post(&server, &link, "").header("location"), own);
    let welcome = delivered(&archive);
    assert!(welcome.len() == 1 && text_of(&welcome[0]).contains(&own));
    assert!(!server.get(&own).body.contains("ada@example.org"));

    post(&server, &own, "id=1&action=save&q=lld&cadence=weekly&hour=6&tz=Asia/Tokyo");
    post(&server, &own, "id=1&action=pause");
    post(&server, &link, "");
    assert_eq!(
        listed(&archive),
        "1\tada@example.org\ton Mondays at 06:00 Asia/Tokyo\tpaused\tlld\n"
    );
    assert_eq!(post(&server, &own, "id=1&action=save&q=is:nonsense").status, 400);
    post(&server, &own, "id=1&action=resume");
    assert!(listed(&archive).contains("active\tlld"));

    archive.run(&["subscriptions", "add", "bo@example.org"]).ok();
    post(&server, &own, "id=2&action=delete&confirmed=1");
    assert_eq!(post(&server, &own, "id=2&action=pause").status, 404);
    post(&server, &own, "id=1&action=pause&q=mlir&cadence=daily&hour=6&tz=UTC");
    assert!(listed(&archive).contains("paused\tmlir"), "Pause keeps an edit");
    assert!(post(&server, &own, "id=1&action=delete").body.contains("It is your last"));
    for _ in 0..2 {
        assert!(
            post(&server, &own, "id=1&action=delete&confirmed=1").body.contains("Unsubscribed")
        );
    }
    assert!(listed(&archive).starts_with("2\tbo@"));
    assert_eq!(server.get(&own).status, 404);
    assert_eq!(post(&server, &link, "").status, 404);
}

#[test]
fn the_manage_page_asks_before_it_deletes_and_says_what_it_did() {
    let (archive, server) = site();
    for query in ["lld", "SLP"] {
        archive.run(&["subscriptions", "add", "ada@example.org", query]).ok();
    }
    let own = own_page(&archive, "ada@example.org");
    let after = |order| {
        let reply = post(&server, &own, order);
        server.get(reply.header("location").split('#').next().unwrap()).body
    };
    assert!(!server.get(&own).body.contains("role=\"status\""));
    let saved = after("id=2&action=save&q=SLP&hour=6&tz=asia/tokyo");
    assert!(saved.matches("Saved.").count() == 1 && saved.contains("at 06:00 Asia/Tokyo."));
    let mistyped = post(&server, &own, "id=2&action=save&q=SLP&tz=Asia/Tokio").body;
    assert!(mistyped.contains("did you mean Asia/Tokyo?") && !mistyped.contains("Saved."));

    let question = post(&server, &own, "id=1&action=delete").body;
    assert!(question.contains("<pre>lld</pre>") && !question.contains("It is your last"));
    assert_eq!(listed(&archive).lines().count(), 2);
    assert!(after("id=1&action=delete&confirmed=1").contains("Deleted."));
    assert!(listed(&archive).starts_with("2\t"));
}

#[test]
fn a_confirmation_is_fixed_text_and_expires() {
    let (archive, server) = site();
    post(&server, "/subscribe", "email=ada%40example.org&q=buy+pills");
    let mail = delivered(&archive).concat();
    let varying = regex::Regex::new(r"[0-9a-f]{24,}|Date: .*\+0000").unwrap();
    let (head, _) = mail.split_once("\r\n\r\n").unwrap();
    insta::assert_snapshot!(
        varying.replace_all(&format!("{head}\n\n{}", text_of(&mail)), "[varies]")
    );
    database(&archive).execute("UPDATE requests SET expires = expires - 48 * 3600", []).unwrap();
    assert_eq!(post(&server, &confirmation_link(&mail), "").status, 404);
}

#[test]
fn one_click_unsubscribes_in_either_encoding() {
    let multipart = "--b\r\nContent-Disposition: form-data; name=\"List-Unsubscribe\"\r\n\r\nOne-Click\r\n--b--\r\n";
    let (archive, server) = site();
    for (kind, body) in
        [(FORM.1, "List-Unsubscribe=One-Click"), ("multipart/form-data; boundary=b", multipart)]
    {
        subscribe(&archive, "ada@example.org", &[]);
        let mail = delivered(&archive).concat();
        let link = &mail[mail.find("/unsubscribe?").unwrap()..];
        let link = link.split('>').next().unwrap();
        assert_eq!(server.get(link).status, 200);
        assert_eq!(server.get(&link.replace("unsubscribe", "subscriptions")).status, 404);
        assert_ne!(listed(&archive), "");
        assert_eq!(server.request("POST", link, &[("Content-Type", kind)], body).status, 200);
        assert_eq!(listed(&archive), "");
        assert!(post(&server, link, "").body.contains("Unsubscribed already"));
    }
}

#[test]
fn an_unknown_token_is_not_reported_as_unsubscribed() {
    let (archive, server) = site();
    archive.run(&["subscriptions", "add", "ada@example.org"]).ok();
    for link in ["/unsubscribe", "/unsubscribe?token=0123456789abcdef0123456789abcdef"] {
        let reply = post(&server, link, "List-Unsubscribe=One-Click");
        assert!(reply.status == 404 && !reply.body.contains("Unsubscribed"), "{link}");
    }
}

#[test]
fn a_confirmation_mail_ends_what_it_asked_for() {
    let (archive, server) = site();
    let apply = || {
        post(&server, "/subscribe", "email=ada%40example.org&q=SLP");
        let mut mails = delivered(&archive).into_iter();
        confirmation_link(&mails.find(|mail| mail.contains("Confirm your")).unwrap())
    };
    let leave = |link: &str| post(&server, &link.replace("subscribe/confirm", "unsubscribe"), "");

    let withdrawn = apply();
    assert!(leave(&withdrawn).body.contains("Request withdrawn"));
    assert_eq!(post(&server, &withdrawn, "").status, 404);

    let old = apply();
    post(&server, &old, "");
    database(&archive).execute("UPDATE spent SET expires = 0", []).unwrap();
    let again = post(&server, &old, "");
    assert!(again.body.contains("Confirmed already") && !again.body.contains("token="));
    assert!(leave(&old).body.contains("will not be sent again") && listed(&archive).is_empty());

    let (confirmed, twin) = (apply(), apply());
    assert_eq!(post(&server, &confirmed, "").status, 303);
    assert!(leave(&twin).body.contains("will not be sent again") && listed(&archive).is_empty());
}

#[test]
fn the_form_reveals_no_subscriber_and_is_rate_limited() {
    let (archive, server) = site();
    archive.run(&["subscriptions", "add", "ada@example.org"]).ok();
    let apply = |user: &str| post(&server, "/subscribe", &format!("email={user}%40example.org"));
    let unknown = apply("bo").body;
    for user in ["ada", "ADA", "a.da", "ada%2B1", "ada%2B2", "cy", "cy", "cy", "cy"] {
        assert_eq!(apply(user).body, unknown);
    }
    let forged = [FORM, ("X-Forwarded-For", "192.0.2.1")];
    assert_eq!(server.request("POST", "/subscribe", &forged, "email=di%40example.org").status, 429);
    assert_eq!(delivered(&archive).len(), 1 + 3 + 3);
}

#[test]
fn a_faulty_form_comes_back_as_text() {
    let (archive, server) = site();
    for fault in [
        "email=%22%3E%3Cxmp%3E",
        "email=a%40example.org&tz=%3Cxmp%3E",
        "email=a%40example.org&hour=24",
    ] {
        let reply = post(&server, "/subscribe", fault);
        assert!(reply.status == 400 && reply.body.contains("role=\"alert\""), "{fault}");
        assert!(!reply.body.contains("<xmp"));
    }
    assert_eq!(post(&server, "/subscribe", "email=a%40example.org&preview=1").status, 200);
    assert_eq!(delivered(&archive).len(), 0);
}
