//! Serves the API's OpenAPI document: the handlers' own descriptions, plus what they all share.

use axum::response::Response;
use utoipa::OpenApi;
use utoipa::openapi::path::Parameter;
use utoipa::openapi::{Content, Ref, RefOr, Required, ResponseBuilder, Schema};

use super::{api, triage};

pub(super) async fn document() -> Response {
    let mut document = api::Description::openapi().merge_from(triage::api::Description::openapi());
    let busy = ResponseBuilder::new()
        .description("The server is busy, or the request took too long. See Retry-After")
        .content("application/json", Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for route in document.paths.paths.values_mut() {
        // A handler for both GET and POST is described once, so both operations have the same id.
        if let (Some(get), Some(post)) = (&mut route.get, &mut route.post) {
            get.request_body = None;
            post.operation_id = get.operation_id.as_ref().map(|id| format!("{id}_of_text"));
        }
        for operation in route.get.iter_mut().chain(&mut route.post) {
            operation.parameters.iter_mut().flatten().for_each(refuse_blank);
            operation.responses.responses.insert("503".to_owned(), busy.clone().into());
        }
    }
    api::respond(&document)
}

/// A blank parameter counts as absent, so one that is required cannot be blank.
fn refuse_blank(parameter: &mut RefOr<Parameter>) {
    if let RefOr::T(Parameter { required: Required::True, schema, .. }) = parameter
        && let Some(RefOr::T(Schema::Object(text))) = schema
    {
        text.pattern = Some(r"\S".to_owned());
    }
}
