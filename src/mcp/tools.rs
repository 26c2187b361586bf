//! Lists the tools, and turns a client's JSON arguments into a call of one.

use anyhow::Result;
use rmcp::model::{JsonObject, ToolAnnotations};
use serde_json::Value;

use super::archive_tools::{Count, Digest, Failures, Search, Show, Status};
use super::page::ToolCall;
use super::triage_tools::{Audit, Diagnose, Interdiff, Patch, Queue, Reviewers, Similar, Why};
use crate::archive::View;
use crate::present::json;

pub(super) struct Tool {
    pub name: &'static str,
    description: &'static str,
    with_schema: fn(rmcp::model::Tool) -> rmcp::model::Tool,
    pub call: fn(&View<'_>, JsonObject) -> Result<String>,
}

pub(super) static TOOLS: [Tool; 14] = [
    Tool::of::<Search>("search", "Find pull requests, commits and threads"),
    Tool::of::<Show>("show", "One change: where it stands, its links, and what was said"),
    Tool::of::<Diagnose>(
        "diagnose",
        "From a crash, a log or a red bot to its fix, earlier reports and its cause",
    ),
    Tool::of::<Failures>("failures", "Crashes and failing tests, the most widespread first"),
    Tool::of::<Digest>("digest", "A day or a week summed up, with what needs a look first"),
    Tool::of::<Audit>("audit", "The reverts and fixes that some commits or a release lack"),
    Tool::of::<Reviewers>("reviewers", "Who reviewed and wrote some code lately"),
    Tool::of::<Similar>("similar", "Open changes to the same code, and other attempts at the same"),
    Tool::of::<Count>("count", "How many changes or records a query finds, in all or by a facet"),
    Tool::of::<Status>("status", "What the archive covers, and where it has gaps"),
    Tool::of::<Queue>("queue", "What waits for someone, and what they wait for"),
    Tool::of::<Patch>("patch", "A change's commits for git am, by lines"),
    Tool::of::<Interdiff>(
        "interdiff",
        "What changed between two pushes, less what a rebase brought",
    ),
    Tool::of::<Why>(
        "why",
        "From lines of a checkout to the change and the review that decided them",
    ),
];

impl Tool {
    const fn of<C: ToolCall>(name: &'static str, description: &'static str) -> Self {
        let call = |view: &View<'_>, arguments| {
            let call: C = serde_json::from_value(Value::Object(arguments))?;
            Ok(json::line(&call.answer(view)?))
        };
        Self { name, description, with_schema: rmcp::model::Tool::with_input_schema::<C>, call }
    }

    /// Converts arguments to the types in the tool's schema. Assistants often put a number in
    /// quotes, give a number for a string, or give one item for a list.
    pub fn coerce_arguments(&self, mut arguments: JsonObject) -> JsonObject {
        let schema = self.definition().input_schema;
        arguments.retain(|_, value| !value.is_null());
        for (name, value) in &mut arguments {
            let kind = schema.get("properties").map_or(&Value::Null, |all| &all[name]["type"]);
            let takes = |wanted: &str| kind == wanted || kind[0] == wanted;
            let text = |value: &Value| match value {
                Value::Number(number) => number.to_string().into(),
                other => other.clone(),
            };
            let unquoted = value.as_str().and_then(|text| serde_json::from_str(text).ok());
            *value = match unquoted.unwrap_or_else(|| value.clone()) {
                _ if takes("string") => text(value),
                Value::Array(items) => items.iter().map(text).collect(),
                _ if takes("array") => vec![text(value)].into(),
                other => other,
            };
        }
        arguments
    }

    pub fn definition(&self) -> rmcp::model::Tool {
        let tool = rmcp::model::Tool::new(self.name, self.description, JsonObject::new());
        (self.with_schema)(tool).annotate(ToolAnnotations::new().read_only(true).open_world(false))
    }
}
