//! The names and values that users attach to a resource.

use http::HeaderMap;
use wasctl_http::spelling;
use wasctl_rows::quoted;

use crate::call::Call;
use crate::fault::{Code, Outcome};
use crate::xml::Xml;

pub(crate) const PREFIX: &str = "x-ms-meta-";
const MAX_BYTES: usize = 8 << 10;

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// In the order of the names, which keep their case.
pub(crate) async fn of(call: &Call) -> Outcome<Vec<(String, String)>> {
    let own = call.headers.iter().filter(|(name, _)| name.as_str().starts_with(PREFIX));
    let headers: HeaderMap = own.map(|(name, value)| (name.clone(), value.clone())).collect();
    if headers.is_empty() {
        return Ok(Vec::new());
    }
    if headers.len() > headers.keys_len() {
        return Err(Code::InvalidMetadata.because("a name of metadata is given twice; case makes no difference"));
    }
    let mut metadata = Vec::new();
    for header in Box::pin(spelling::of(&call.extensions, &headers)).await {
        metadata.push(match &header[PREFIX.len()..] {
            "" => return Err(Code::EmptyMetadataKey.because("metadata needs a name")),
            name if is_identifier(name) => (name.to_owned(), call.header(&header).unwrap_or_default().to_owned()),
            name => {
                let rule = "use letters, digits and underscores, and no digit first";
                return Err(
                    Code::InvalidMetadata.because(format_args!("{} cannot name metadata: {rule}", quoted(name)))
                );
            }
        });
    }
    if metadata.len() != headers.len() {
        return Err(Code::InternalError.because("the names of the metadata could not be read"));
    }
    if metadata.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_BYTES {
        return Err(Code::MetadataTooLarge.because("metadata has at most 8 KiB"));
    }
    metadata.sort();
    Ok(metadata)
}

/// S3 allows names that Azure does not. A listing shows those as Azure shows invalid ones, with no value.
pub(crate) fn write(xml: Xml, metadata: &[(String, String)]) -> Xml {
    let entry = |xml: Xml, (name, value): &(String, String)| match is_identifier(name) {
        true => xml.text(name, value),
        false => xml.text("x-ms-invalid-name", name),
    };
    xml.nest("Metadata", |xml| xml.each(metadata, entry))
}
