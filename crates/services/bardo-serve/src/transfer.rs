//! Bodies that are too large for memory.

use std::fs::File;
use std::path::Path;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::Error;

/// Goes with the answer to an [`upload`]. A connection that stayed open would keep the buffer that it read that with.
pub const HANG_UP: [(header::HeaderName, &str); 1] = [(header::CONNECTION, "close")];

/// A file as an answer of this content type.
pub fn download(file: File, kind: &'static str) -> Response {
    let chunks = futures_util::stream::try_unfold(tokio::fs::File::from_std(file), |mut file| async {
        let mut chunk = Vec::with_capacity(64 << 10);
        std::io::Result::Ok((file.read_buf(&mut chunk).await? > 0).then_some((chunk, file)))
    });
    ([(header::CONTENT_TYPE, kind)], Body::from_stream(chunks)).into_response()
}

/// A snapshot of up to so many megabytes, in a file with no name in this folder, and its size.
pub async fn upload(body: Body, folder: &Path, megabytes: usize) -> Result<(File, usize), Error> {
    crate::connection::expect_upload();
    let (mut file, mut chunks, mut size) =
        (tokio::fs::File::from_std(tempfile::tempfile_in(folder)?), body.into_data_stream(), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Error::Input("the snapshot broke off".into()))?;
        size += chunk.len();
        if size > megabytes << 20 {
            return Err(Error::refused(
                413,
                "too_large",
                format!("a snapshot may be {megabytes} MB at most"),
            ));
        }
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok((file.into_std().await, size))
}
