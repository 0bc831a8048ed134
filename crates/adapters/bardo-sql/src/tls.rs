//! The TLS parameters of a PostgreSQL URL, with the meanings that libpq gives them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use x509_cert::Certificate;
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::der::{Decode, Encode};

use crate::SqlError;

/// Each parameter that is read here, and the variable that stands in for it.
const PARAMETERS: [(&str, &str); 4] = [
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

/// How much of the server's certificate is checked.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Check {
    Nothing,
    Authority,
    AuthorityAndName,
}

/// What a URL asks of TLS.
pub(crate) struct Tls {
    pub(crate) mode: SslMode,
    check: Check,
    /// The file of authorities. With none, they are the system's.
    roots: Option<PathBuf>,
    /// The files of the client's own certificate and key.
    identity: Option<(String, String)>,
}

fn unreadable(parameter: &str, error: impl std::fmt::Display) -> SqlError {
    SqlError(format!("the file in `{parameter}` cannot be used: {error}"))
}

fn certificates(parameter: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, SqlError> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match read.map_err(|error| unreadable(parameter, error))? {
        found if found.is_empty() => Err(unreadable(parameter, "it holds no certificate in PEM")),
        found => Ok(found),
    }
}

impl Tls {
    /// Takes its parameters out of a URL, and returns the rest of that too.
    pub(crate) fn split_from(url: &str) -> Result<(Self, String), SqlError> {
        // A password may have a question mark in it.
        let host = url.find('@').unwrap_or(0);
        let mark = url[host..].find('?').map(|mark| host + mark);
        let (place, query) = mark.map_or((url, ""), |mark| (&url[..mark], &url[mark + 1..]));
        let mut values = PARAMETERS.map(|(_, variable)| std::env::var(variable).ok());
        let mut others = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            match PARAMETERS.iter().position(|(known, _)| *known == name) {
                Some(index) => values[index] = Some(percent_decode_str(value).decode_utf8_lossy().into()),
                None => others.push(pair),
            }
        }
        let [mode, roots, certificate, key] = values.map(|value| value.filter(|value| !value.is_empty()));
        let is_system = roots.as_deref() == Some("system");
        let usual_roots =
            std::env::home_dir().map(|home| home.join(".postgresql/root.crt")).filter(|path| path.exists());
        let roots = roots.map(PathBuf::from).or(usual_roots).filter(|_| !is_system);
        let (mode, check) = match mode.as_deref() {
            Some("verify-full") => (SslMode::Require, Check::AuthorityAndName),
            None if is_system => (SslMode::Require, Check::AuthorityAndName),
            // Anyone can get a certificate for some name from a public authority.
            _ if is_system => {
                return Err(SqlError("`sslrootcert=system` needs `sslmode=verify-full`".into()));
            }
            Some("verify-ca") if roots.is_none() => {
                return Err(SqlError("`sslmode=verify-ca` needs `sslrootcert=FILE`".into()));
            }
            Some("verify-ca" | "require") if roots.is_some() => (SslMode::Require, Check::Authority),
            Some("require") => (SslMode::Require, Check::Nothing),
            None | Some("prefer" | "allow") => (SslMode::Prefer, Check::Nothing),
            Some("disable") => (SslMode::Disable, Check::Nothing),
            Some(_) => {
                return Err(SqlError(
                    "`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full".into(),
                ));
            }
        };
        if certificate.is_some() != key.is_some() {
            return Err(SqlError("`sslcert` and `sslkey` go together".into()));
        }
        Ok((
            Self { mode, check, roots, identity: certificate.zip(key) },
            format!("{place}?{}", others.join("&")),
        ))
    }

    pub(crate) fn client_config(&self) -> Result<ClientConfig, SqlError> {
        let failed = |error: rustls::Error| SqlError(error.to_string());
        let builder = ClientConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(failed)?;
        let builder = match (self.check, &self.roots) {
            (Check::AuthorityAndName, None) => builder.with_platform_verifier().map_err(failed)?,
            (check, roots) => {
                let roots = roots.as_ref().filter(|_| check != Check::Nothing);
                let trusted = roots.map_or(Ok(Vec::new()), |path| certificates("sslrootcert", path))?;
                let algorithms = builder.crypto_provider().signature_verification_algorithms;
                builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier {
                    check,
                    trusted,
                    algorithms,
                }))
            }
        };
        let Some((certificate, key)) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable("sslkey", error))?;
        builder.with_client_auth_cert(certificates("sslcert", certificate.as_ref())?, key).map_err(failed)
    }
}

/// Checks as much as the mode asks. In every mode the server must prove that it holds its certificate's key, since
/// SCRAM's channel binding rests on that.
#[derive(Debug)]
struct Verifier {
    check: Check,
    trusted: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn parsed(certificate: &CertificateDer<'_>) -> Result<Certificate, rustls::Error> {
    Certificate::from_der(certificate).map_err(|_| rustls::CertificateError::BadEncoding.into())
}

/// libpq takes the common name of a certificate that has no other names, and PostgreSQL's manual makes such ones.
fn has_only_common_name(certificate: &Certificate, name: &ServerName<'_>) -> bool {
    let body = &certificate.tbs_certificate;
    let mut subject = body.subject.0.iter().flat_map(|part| part.0.iter());
    body.extensions.iter().flatten().all(|extension| extension.extn_id != ID_CE_SUBJECT_ALT_NAME)
        && subject.any(|part| {
            part.oid == COMMON_NAME && part.value.value().eq_ignore_ascii_case(name.to_str().as_bytes())
        })
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.check == Check::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let fields = parsed(certificate)?;
        if self.trusted.iter().any(|trusted| trusted.as_ref() == certificate.as_ref()) {
            // A server that signed its own certificate is its own authority.
            if fields.tbs_certificate.validity.not_after.to_unix_duration().as_secs() < now.as_secs() {
                return Err(rustls::CertificateError::Expired.into());
            }
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(self.trusted.iter().cloned());
            let leaf = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &leaf,
                &roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.check == Check::AuthorityAndName && !has_only_common_name(&fields, name) {
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // By the key alone, since rustls cannot read the version 1 certificates that older OpenSSL makes.
        let key = parsed(certificate)?.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| rustls::CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
