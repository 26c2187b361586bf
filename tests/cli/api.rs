//! The API's description, and text that programs read.

use serde_json::Value;

use crate::support::Archive;
use crate::support::mail::{self, Pr};

#[test]
fn every_operation_has_its_own_id_and_describes_its_responses() {
    let archive = Archive::new();
    let server = archive.serve();
    let document: Value = serde_json::from_str(&server.get("/api/v1/openapi.json").body).unwrap();
    let mut ids = std::collections::BTreeSet::new();
    for (path, route) in document["paths"].as_object().unwrap() {
        assert_eq!(server.get(path).header("content-type"), "application/json", "{path}");
        for operation in route.as_object().unwrap().values() {
            assert!(ids.insert(operation["operationId"].to_string()), "{path}");
            let responses = operation["responses"].as_object().unwrap();
            assert!(responses.contains_key("503"), "{path}");
            assert!(responses.values().all(|it| it["description"].is_string()), "{path}");
        }
    }
    assert!(ids.contains("\"patch\"") && ids.contains("\"audit\""), "{ids:?}");
}

#[test]
fn json_and_metrics_cannot_command_a_terminal() {
    let obeyed = ['\x1b', '\x7f', '\u{9b}', '\u{202e}', '\u{2066}'];
    let text = String::from_iter(obeyed);
    let listed = format!("List-Id: <l{text}.example.org>\n{}", mail::note(1, "Spin"));
    let archive = Archive::of(&[Pr(1, "Spin").comment("2 9", "bo", &format!("a{text}b")), listed]);
    let shown = archive.run(&["show", "1", "--format", "json"]).ok();
    assert_eq!(shown.json_lines()[0]["records"][0]["text"], format!("a{text}b"));
    let server = archive.serve();
    let metrics = server.get("/metrics").body;
    assert!(metrics.contains("list=\"l\u{fffd}"), "{metrics}");
    for output in [shown.stdout, metrics, server.get("/api/v1/status").body] {
        assert!(!output.contains(obeyed), "{output}");
    }
}
