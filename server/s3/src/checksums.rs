//! The checksums that a request promises, and the reading of a body that has to keep them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use crc_fast::{CrcAlgorithm, checksum_combine};
use futures::{Stream, TryStreamExt, stream};
use http::{HeaderMap, HeaderName, StatusCode};
use s3s::checksum::ChecksumHasher;
use s3s::crypto::{Checksum as _, Md5};
use s3s::dto::{ChecksumType, StreamingBlob};
use s3s::{S3Error, S3Result, StdError, TrailingHeaders, s3_error};
use wasctl_objects::blobs::{Blobs, Body, Checksum, Part};

use crate::attributes::{set, text};
use crate::errors::{Fault, custom, not_implemented};

/// In one put, or in one part.
pub(crate) const MAX_BODY_BYTES: u64 = 5 << 30;
const HEADER: &str = "x-amz-checksum-";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Algorithm {
    Crc32,
    Crc32c,
    Crc64Nvme,
    Sha1,
    Sha256,
}

/// Sets the one of the five fields of a piece of XML that is for this `Option<&Checksum>`.
macro_rules! with_checksum {
    ($checksum:expr, $fields:expr) => {{
        use $crate::checksums::Algorithm;
        let (mut fields, checksum): (_, Option<&wasctl_objects::blobs::Checksum>) = ($fields, $checksum);
        let value = |algorithm: Algorithm| {
            checksum.filter(|sum| sum.algorithm == algorithm.name()).map(|sum| sum.value.clone())
        };
        fields.checksum_crc32 = value(Algorithm::Crc32);
        fields.checksum_crc32c = value(Algorithm::Crc32c);
        fields.checksum_crc64nvme = value(Algorithm::Crc64Nvme);
        fields.checksum_sha1 = value(Algorithm::Sha1);
        fields.checksum_sha256 = value(Algorithm::Sha256);
        fields
    }};
}
pub(crate) use with_checksum;

impl Algorithm {
    const ALL: [Self; 5] = [Self::Crc32, Self::Crc32c, Self::Crc64Nvme, Self::Sha1, Self::Sha256];

    pub(crate) fn name(self) -> &'static str {
        ["CRC32", "CRC32C", "CRC64NVME", "SHA1", "SHA256"][self as usize]
    }

    fn bytes(self) -> usize {
        [4, 4, 8, 20, 32][self as usize]
    }

    pub(crate) fn named(name: &str) -> S3Result<Self> {
        let found = Self::ALL.into_iter().find(|algorithm| algorithm.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| not_implemented(format_args!("the checksum {name:?}")))
    }

    /// For those whose checksum of the whole follows from the checksums of its parts.
    fn crc(self) -> Option<CrcAlgorithm> {
        match self {
            Self::Crc32 => Some(CrcAlgorithm::Crc32IsoHdlc),
            Self::Crc32c => Some(CrcAlgorithm::Crc32Iscsi),
            Self::Crc64Nvme => Some(CrcAlgorithm::Crc64Nvme),
            Self::Sha1 | Self::Sha256 => None,
        }
    }

    /// The checksum that an upload is to have, as yet with no value.
    pub(crate) fn for_upload(self, headers: &HeaderMap) -> S3Result<Checksum> {
        let is_composite = match text(headers, "x-amz-checksum-type").as_deref() {
            None => self != Self::Crc64Nvme,
            Some(ChecksumType::COMPOSITE) if self != Self::Crc64Nvme => true,
            Some(ChecksumType::FULL_OBJECT) if self.crc().is_some() => false,
            Some(other) => {
                return Err(s3_error!(InvalidRequest, "A {} checksum cannot be of type {other}.", self.name()));
            }
        };
        Ok(Checksum { algorithm: self.name().into(), value: String::new(), is_composite })
    }
}

/// Works out one checksum, or none.
pub(crate) struct Summer(Option<Algorithm>, ChecksumHasher);

impl Summer {
    pub(crate) fn new(algorithm: Option<Algorithm>) -> Self {
        fn start<T: Default>(is_wanted: bool) -> Option<T> {
            is_wanted.then(T::default)
        }
        let [crc32, crc32c, crc64nvme, sha1, sha256] = Algorithm::ALL.map(|one| Some(one) == algorithm);
        let (crc32, crc32c, crc64nvme) = (start(crc32), start(crc32c), start(crc64nvme));
        Self(algorithm, ChecksumHasher { crc32, crc32c, crc64nvme, sha1: start(sha1), sha256: start(sha256) })
    }

    pub(crate) fn add(&mut self, data: &[u8]) {
        self.1.update(data);
    }

    pub(crate) fn finish(self) -> Option<Checksum> {
        let all = self.1.finalize();
        let value = all
            .checksum_crc32
            .or(all.checksum_crc32c)
            .or(all.checksum_crc64nvme)
            .or(all.checksum_sha1)
            .or(all.checksum_sha256);
        Some(Checksum { algorithm: self.0?.name().into(), value: value?, is_composite: false })
    }
}

pub(crate) fn type_of(checksum: &Checksum) -> ChecksumType {
    ChecksumType::from_static(if checksum.is_composite { ChecksumType::COMPOSITE } else { ChecksumType::FULL_OBJECT })
}

pub(crate) fn set_checksum(headers: &mut HeaderMap, checksum: &Checksum) {
    if let Ok(name) = HeaderName::try_from(format!("{HEADER}{}", checksum.algorithm)) {
        set(headers, name, &checksum.value);
        set(headers, "x-amz-checksum-type", type_of(checksum).as_str());
    }
}

/// Gives the checksum of an upload its value.
pub(crate) fn combine(checksum: Checksum, parts: &[Part]) -> S3Result<Checksum> {
    let algorithm = Algorithm::named(&checksum.algorithm)?;
    let (mut of_sums, mut of_whole) = (Summer::new(Some(algorithm)), 0);
    for part in parts {
        let sum = part.checksum.as_ref().filter(|sum| sum.algorithm == checksum.algorithm);
        let sum = sum.and_then(|sum| STANDARD.decode(&sum.value).ok());
        let sum =
            sum.ok_or_else(|| s3_error!(InvalidRequest, "Part {} has no {}.", part.number, checksum.algorithm))?;
        of_sums.add(&sum);
        if let Some(crc) = algorithm.crc().filter(|_| !checksum.is_composite) {
            of_whole =
                checksum_combine(crc, of_whole, sum.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)), part.size);
        }
    }
    let value = match checksum.is_composite {
        true => format!("{}-{}", of_sums.finish().unwrap_or_default().value, parts.len()),
        false => STANDARD.encode(&of_whole.to_be_bytes()[8_usize.saturating_sub(algorithm.bytes())..]),
    };
    Ok(Checksum { value, ..checksum })
}

/// What the headers of a request say of its body.
#[derive(Default)]
pub(crate) struct Promised {
    md5: Option<Vec<u8>>,
    pub(crate) algorithm: Option<Algorithm>,
    pub(crate) value: Option<String>,
    /// The name of the trailer that is to bring the value.
    trailer: Option<String>,
}

impl Promised {
    pub(crate) fn by(headers: &HeaderMap) -> S3Result<Self> {
        let md5 = text(headers, "content-md5").map(|md5| STANDARD.decode(md5).ok().filter(|md5| md5.len() == 16));
        let md5 = md5.map(|md5| md5.ok_or_else(|| s3_error!(InvalidDigest, "Content-MD5 is not 16 bytes in base64.")));
        let trailer = text(headers, "x-amz-trailer").map(|name| name.to_ascii_lowercase());
        let mut promised = Self { md5: md5.transpose()?, trailer: trailer.clone(), ..Self::default() };
        for name in headers.keys().map(HeaderName::as_str).chain(trailer.as_deref()) {
            let algorithm = match name.strip_prefix(HEADER) {
                None | Some("algorithm" | "mode" | "type") => continue,
                Some(algorithm) => Algorithm::named(algorithm)?,
            };
            promised.expect(algorithm)?;
            promised.value = promised.value.or(text(headers, name));
        }
        for name in ["x-amz-sdk-checksum-algorithm", "x-amz-checksum-algorithm"] {
            text(headers, name).map(|algorithm| promised.expect(Algorithm::named(&algorithm)?)).transpose()?;
        }
        Ok(promised)
    }

    pub(crate) fn expect(&mut self, algorithm: Algorithm) -> S3Result<()> {
        match self.algorithm.replace(algorithm).filter(|other| *other != algorithm) {
            Some(other) => {
                Err(s3_error!(InvalidRequest, "The checksum cannot be both {} and {}.", other.name(), algorithm.name()))
            }
            None => Ok(()),
        }
    }

    fn check(&self, md5: &[u8], checksum: Option<&Checksum>) -> S3Result<()> {
        if self.md5.as_ref().is_some_and(|promised| promised != md5) {
            return Err(s3_error!(BadDigest, "The body does not match its Content-MD5."));
        }
        match self.value.as_ref().zip(checksum).filter(|(promised, found)| **promised != found.value) {
            Some((_, found)) => Err(s3_error!(BadDigest, "The body does not match its {}.", found.algorithm)),
            None => Ok(()),
        }
    }

    pub(crate) fn check_whole(&self, body: &[u8]) -> S3Result<()> {
        let mut summer = Summer::new(self.algorithm);
        summer.add(body);
        self.check(&Md5::checksum(body), summer.finish().as_ref())
    }

    /// Reads the content to its end. Unless it is as promised, nothing is left of it.
    pub(crate) async fn receive(
        mut self,
        blobs: &Blobs,
        content: impl Stream<Item = S3Result<Bytes>> + Send,
        most_bytes: u64,
        trailers: Option<TrailingHeaders>,
    ) -> S3Result<(Body, Option<Checksum>)> {
        let mut summer = Summer::new(self.algorithm);
        let content = content.inspect_ok(|data| summer.add(data)).map_err(Fault);
        let body = blobs.receive(content, most_bytes).await.map_err(|Fault(error)| error)?;
        let checksum = summer.finish();
        self.check(&body.md5, checksum.as_ref())?;
        if let Some(name) = &self.trailer {
            let value = trailers.and_then(|trailers| text(&trailers.take()?, name));
            self.value = Some(value.ok_or_else(|| s3_error!(IncompleteBody, "The trailer {name} did not come."))?);
            self.check(&body.md5, checksum.as_ref())?;
        }
        Ok((body, checksum))
    }

    /// As [`Promised::receive`], for the body of a request, which says that it has `length` bytes.
    pub(crate) async fn receive_body(
        self,
        blobs: &Blobs,
        (body, length): (Option<StreamingBlob>, Option<u64>),
        trailers: Option<TrailingHeaders>,
    ) -> S3Result<(Body, Option<Checksum>)> {
        if length.is_some_and(|length| length > MAX_BODY_BYTES) {
            return Err(s3_error!(EntityTooLarge, "One request brings at most 5 GiB. Upload more in parts."));
        }
        let content = futures::StreamExt::flatten(stream::iter(body)).map_err(unreadable);
        let (body, checksum) = self.receive(blobs, content, length.unwrap_or(MAX_BODY_BYTES), trailers).await?;
        // `s3s` lets a chunked body end after any chunk.
        if length.is_some_and(|length| length != body.length) {
            return Err(s3_error!(IncompleteBody, "The body is shorter than the request said."));
        }
        Ok((body, checksum))
    }
}

/// What a request says of the length of its body, without any framing.
pub(crate) fn length(headers: &HeaderMap) -> Option<u64> {
    text(headers, "x-amz-decoded-content-length").or_else(|| text(headers, "content-length"))?.parse().ok()
}

/// The types of these errors are private to `s3s`, so only their words tell them apart.
fn unreadable(error: StdError) -> S3Error {
    match error.to_string() {
        words if words.contains("Sha256Mismatch") => custom(
            "XAmzContentSHA256Mismatch",
            StatusCode::BAD_REQUEST,
            "The body does not match its x-amz-content-sha256.",
        ),
        words if words.contains("SignatureMismatch") => {
            s3_error!(SignatureDoesNotMatch, "A chunk is not as it was signed.")
        }
        words => s3_error!(IncompleteBody, "{words}"),
    }
}
