//! Where snapshots are kept: a folder, or an S3 bucket.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use bardo_http::{ApiClient, Method, Response};
use golem_core::{Secret, Untrusted};
use rand_core::{OsRng, RngCore};
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};

use crate::{CloudError, checked};

const PATIENCE: Duration = Duration::from_secs(600);
/// The waits, in milliseconds, before each further try. S3 asks its clients to repeat a request that got a 500 or a 503.
const BACKOFF: [u64; 2] = [100, 500];
const PROBE: &[u8] = b"Bardo checks that it can keep snapshots here.";

enum Backend {
    Folder(PathBuf),
    S3(Box<(Bucket, Credentials)>),
}

/// One archive for each name. Putting another replaces it whole, or not at all.
pub struct SnapshotStore {
    backend: Backend,
    /// The same bucket with its name in the host, for a server that has no path-style URLs.
    fallback: Option<Backend>,
    /// Which of the two works, once a check has shown that.
    uses_fallback: OnceLock<bool>,
}

fn send(site: &ApiClient, method: &Method, body: Option<&File>) -> Result<Response, CloudError> {
    let mut request = site.request(method.clone(), "").timeout(PATIENCE);
    if let Some(mut file) = body {
        file.rewind()?;
        request = request.body(file.try_clone()?);
    }
    Ok(site.open(request)?)
}

fn exchange(method: Method, signed: &str, body: Option<File>) -> Result<Option<Response>, CloudError> {
    let site = ApiClient::new(signed)?;
    let may_lack = body.is_none();
    let mut response = send(&site, &method, body.as_ref())?;
    for wait in BACKOFF {
        if response.status().is_server_error() {
            std::thread::sleep(Duration::from_millis(wait));
            response = send(&site, &method, body.as_ref())?;
        }
    }
    match response.status().as_u16() {
        200..300 => Ok(Some(response)),
        404 if may_lack => Ok(None),
        status => {
            let mut body = String::new();
            let _ = response.take(2_000).read_to_string(&mut body);
            let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
            let code = code.map_or(String::new(), |(code, _)| format!(", {}", Untrusted::excerpt(code)));
            let words = format!("the bucket at {} answers with HTTP status {status}{code}", site.origin());
            let is_outage = status >= 500 || [408, 429].contains(&status);
            Err(if is_outage { CloudError::Failed(words) } else { CloudError::Misconfigured(words) })
        }
    }
}

impl SnapshotStore {
    fn new(backend: Backend, fallback: Option<Backend>) -> Self {
        Self { backend, fallback, uses_fallback: OnceLock::new() }
    }

    /// A folder, which is made when it is first needed.
    pub fn folder(path: &Path) -> Self {
        Self::new(Backend::Folder(path.into()), None)
    }

    /// The bucket at `https://HOST/BUCKET` or `https://BUCKET.HOST`, which must exist.
    pub fn s3(url: &str, region: &str, key_id: &str, secret: &Secret) -> Result<Self, CloudError> {
        let backend = |endpoint: &str, style, name: &str| {
            let bucket =
                Bucket::new(endpoint.parse().ok()?, style, name.to_owned(), region.to_owned()).ok()?;
            Some(Backend::S3(Box::new((bucket, Credentials::new(key_id, secret.expose())))))
        };
        let read = || {
            let url = url.trim_end_matches('/');
            let (scheme, place) = url.split_once("://")?;
            if place.contains('/') {
                let (endpoint, name) = url.rsplit_once('/')?;
                let fallback = backend(endpoint, UrlStyle::VirtualHost, name);
                return Some(Self::new(backend(endpoint, UrlStyle::Path, name)?, fallback));
            }
            let (name, host) = place.split_once('.').filter(|(name, _)| name.parse::<u8>().is_err())?;
            Some(Self::new(backend(&format!("{scheme}://{host}"), UrlStyle::VirtualHost, name)?, None))
        };
        read().ok_or_else(|| {
            CloudError::Misconfigured("a bucket is written https://HOST/BUCKET or https://BUCKET.HOST".into())
        })
    }

    /// Writes a small object, reads it back and deletes it. A bucket that fails is tried by its other style of URL. The
    /// error is [`CloudError::Failed`] only for a bucket that may just be down.
    pub fn check(&self) -> Result<(), CloudError> {
        let probed = self.backend.probe();
        let is_fallback =
            probed.is_err() && self.fallback.as_ref().is_some_and(|other| other.probe().is_ok());
        let Some(error) = probed.err().filter(|_| !is_fallback) else {
            self.uses_fallback.get_or_init(|| is_fallback);
            return Ok(());
        };
        let words = |keys: &str| format!("snapshots cannot be kept: {error}. Check {keys}");
        Err(match (&self.backend, &error) {
            (Backend::Folder(_), _) => CloudError::Misconfigured(words("snapshots.dir")),
            (Backend::S3(_), CloudError::Misconfigured(_)) => CloudError::Misconfigured(words(
                "snapshots.bucket, snapshots.region, snapshots.key_id and snapshots.secret",
            )),
            (Backend::S3(_), _) => CloudError::Failed(words("snapshots.bucket")),
        })
    }

    /// Works on the backend that a check has chosen. Any error is a failure, since whoever asks did not set the store up.
    fn with<T>(&self, work: impl FnOnce(&Backend) -> Result<T, CloudError>) -> Result<T, CloudError> {
        let is_undecided = self.fallback.is_some() && self.uses_fallback.get().is_none();
        let checked = if is_undecided { self.check() } else { Ok(()) };
        let fallback = self.fallback.as_ref().filter(|_| self.uses_fallback.get() == Some(&true));
        let done = checked.and_then(|()| work(fallback.unwrap_or(&self.backend)));
        done.map_err(|error| CloudError::Failed(error.to_string()))
    }

    /// Keeps all of a file.
    pub fn put(&self, name: &str, archive: File) -> Result<(), CloudError> {
        self.with(|backend| backend.put(name, archive))
    }

    /// Deletes what is under a name, if anything is.
    pub fn remove(&self, name: &str) -> Result<(), CloudError> {
        self.with(|backend| backend.remove(name))
    }

    /// What was last put under a name.
    pub fn get(&self, name: &str) -> Result<Option<File>, CloudError> {
        self.with(|backend| backend.get(name))
    }
}

impl Backend {
    fn probe(&self) -> Result<(), CloudError> {
        let (name, mut file, mut back) =
            (format!("probe-{:x}", OsRng.next_u64()), tempfile::tempfile()?, Vec::new());
        file.write_all(PROBE)?;
        self.put(&name, file)?;
        self.get(&name)?.map(|mut file| file.read_to_end(&mut back)).transpose()?;
        // A key that may not delete can still keep snapshots.
        let _ = self.remove(&name);
        if back == PROBE {
            Ok(())
        } else {
            Err(CloudError::Misconfigured("what was written cannot be read back".into()))
        }
    }

    fn put(&self, name: &str, mut archive: File) -> Result<(), CloudError> {
        let key = format!("{}.tar.gz", checked(name)?);
        archive.rewind()?;
        match self {
            Self::S3(s3) => exchange(
                Method::PUT,
                s3.0.put_object(Some(&s3.1), &key).sign(PATIENCE).as_str(),
                Some(archive),
            )
            .map(drop),
            Self::Folder(folder) => {
                fs::create_dir_all(folder)?;
                let mut draft = tempfile::NamedTempFile::new_in(folder)?;
                io::copy(&mut archive, &mut draft)?;
                draft.as_file().sync_all()?;
                draft.persist(folder.join(key)).map_err(io::Error::from)?;
                Ok(File::open(folder)?.sync_all()?)
            }
        }
    }

    fn remove(&self, name: &str) -> Result<(), CloudError> {
        let key = format!("{}.tar.gz", checked(name)?);
        match self {
            Self::S3(s3) => {
                exchange(Method::DELETE, s3.0.delete_object(Some(&s3.1), &key).sign(PATIENCE).as_str(), None)
                    .map(drop)
            }
            Self::Folder(folder) => match fs::remove_file(folder.join(key)) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            },
        }
    }

    fn get(&self, name: &str) -> Result<Option<File>, CloudError> {
        let key = format!("{}.tar.gz", checked(name)?);
        match self {
            Self::Folder(folder) => match File::open(folder.join(key)) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                file => Ok(Some(file?)),
            },
            Self::S3(s3) => {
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
