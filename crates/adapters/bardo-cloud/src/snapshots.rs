//! Where snapshots are kept: a folder, or an S3 bucket.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bardo_http::{ApiClient, Method, Response};
use golem_core::Secret;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};

use crate::{CloudError, checked};

const PATIENCE: Duration = Duration::from_secs(600);

enum Backend {
    Folder(PathBuf),
    S3(Box<(Bucket, Credentials)>),
}

/// One archive for each name. Putting another replaces it whole, or not at all.
pub struct SnapshotStore(Backend);

fn exchange(method: Method, signed: &str, body: Option<File>) -> Result<Option<Response>, CloudError> {
    let site = ApiClient::new(signed)?;
    let may_lack = body.is_none();
    let response = site
        .open(body.into_iter().fold(site.request(method, "").timeout(PATIENCE), bardo_http::Request::body))?;
    match response.status().as_u16() {
        200..300 => Ok(Some(response)),
        404 if may_lack => Ok(None),
        status => Err(CloudError::Failed(format!(
            "the bucket at {} answers with HTTP status {status}",
            site.origin()
        ))),
    }
}

impl SnapshotStore {
    /// A folder, which is made when it is first needed.
    pub fn folder(path: &Path) -> Self {
        Self(Backend::Folder(path.into()))
    }

    /// The bucket at `https://HOST/BUCKET`, which must exist.
    pub fn s3(url: &str, region: &str, key_id: &str, secret: &Secret) -> Result<Self, CloudError> {
        let parts = url.trim_end_matches('/').rsplit_once('/');
        let bucket = parts.and_then(|(endpoint, name)| {
            Bucket::new(endpoint.parse().ok()?, UrlStyle::Path, name.to_owned(), region.to_owned()).ok()
        });
        let bucket =
            bucket.ok_or_else(|| CloudError::Failed("a bucket is written https://HOST/BUCKET".into()))?;
        Ok(Self(Backend::S3(Box::new((bucket, Credentials::new(key_id, secret.expose()))))))
    }

    /// Keeps all of a file.
    pub fn put(&self, name: &str, mut archive: File) -> Result<(), CloudError> {
        let key = format!("{}.tar.gz", checked(name)?);
        archive.rewind()?;
        match &self.0 {
            Backend::S3(s3) => exchange(
                Method::PUT,
                s3.0.put_object(Some(&s3.1), &key).sign(PATIENCE).as_str(),
                Some(archive),
            )
            .map(drop),
            Backend::Folder(folder) => {
                fs::create_dir_all(folder)?;
                let mut draft = tempfile::NamedTempFile::new_in(folder)?;
                io::copy(&mut archive, &mut draft)?;
                draft.as_file().sync_all()?;
                draft.persist(folder.join(key)).map_err(io::Error::from)?;
                Ok(File::open(folder)?.sync_all()?)
            }
        }
    }

    /// Deletes what is under a name, if anything is.
    pub fn remove(&self, name: &str) -> Result<(), CloudError> {
        let key = format!("{}.tar.gz", checked(name)?);
        match &self.0 {
            Backend::S3(s3) => {
                exchange(Method::DELETE, s3.0.delete_object(Some(&s3.1), &key).sign(PATIENCE).as_str(), None)
                    .map(drop)
            }
            Backend::Folder(folder) => match fs::remove_file(folder.join(key)) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            },
        }
    }

    /// What was last put under a name.
    pub fn get(&self, name: &str) -> Result<Option<File>, CloudError> {
        let key = format!("{}.tar.gz", checked(name)?);
        match &self.0 {
            Backend::Folder(folder) => match File::open(folder.join(key)) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                file => Ok(Some(file?)),
            },
            Backend::S3(s3) => {
                let Some(mut response) =
                    exchange(Method::GET, s3.0.get_object(Some(&s3.1), &key).sign(PATIENCE).as_str(), None)?
                else {
                    return Ok(None);
                };
                let mut file = tempfile::tempfile()?;
                io::copy(&mut response, &mut file)
                    .map_err(|_| CloudError::Failed("the bucket's answer broke off".into()))?;
                file.rewind()?;
                Ok(Some(file))
            }
        }
    }
}
