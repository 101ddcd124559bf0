//! `POST /api`: the window's requests.

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use unstuck_core::Result;
use unstuck_core::api::{Nature, Request};
use unstuck_core::team::tokens::{self, Holder};

use super::Site;
use super::exchange::{self, Refusal};
use super::monitoring::Operation;

pub async fn answer(
    State(site): State<Arc<Site>>,
    Extension(holder): Extension<Holder>,
    body: Body,
) -> Result<Response, Refusal> {
    let body = exchange::read(body).await?;
    let (request, json) = exchange::parse::<Request>(&body)?;
    let nature = request.nature();
    let answer = match nature {
        Nature::CommonRead => site.reads.share(&holder, body, handle(&site, &holder, request)).await,
        Nature::OwnRead => handle(&site, &holder, request).await,
        Nature::Write => {
            exchange::to_the_end(async move {
                let answer = handle(&site, &holder, request).await?;
                tokens::note_write(site.api.store().await?, holder.token_id).await?;
                Ok(answer)
            })
            .await
        }
    };
    let name = json["type"].as_str().unwrap_or_default().to_owned();
    let reply = answer.map(|json| ([(CONTENT_TYPE, "application/json")], json)).map_err(Refusal::from);
    Ok((Extension(Operation { name, writes: nature == Nature::Write }), reply).into_response())
}

async fn handle(site: &Site, holder: &Holder, request: Request) -> Result<Bytes> {
    Ok(serde_json::to_vec(&site.api.handle(&site.caller(holder), request).await?)?.into())
}
