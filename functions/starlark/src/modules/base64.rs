//! `encoding/base64.star`.

use anyhow::{anyhow, bail};
use base64::Engine;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;

#[starlark_module]
pub fn members(builder: &mut GlobalsBuilder) {
    fn encode(data: &str, #[starlark(default = "")] encoding: &str) -> anyhow::Result<String> {
        Ok(engine(encoding)?.encode(data))
    }

    fn decode(data: &str, #[starlark(default = "")] encoding: &str) -> anyhow::Result<String> {
        let bytes = engine(encoding)?.decode(data.replace(['\r', '\n'], ""));
        String::from_utf8(bytes.map_err(|error| anyhow!("this is not base64: {error}"))?)
            .map_err(|_| anyhow!("the decoded data are not UTF-8, and kweave-starlark has no other strings"))
    }
}

fn engine(name: &str) -> anyhow::Result<GeneralPurpose> {
    Ok(match name {
        "" | "standard" => STANDARD,
        "standard_raw" => STANDARD_NO_PAD,
        "url" => URL_SAFE,
        "url_raw" => URL_SAFE_NO_PAD,
        _ => bail!("unknown encoding {name:?}; use standard, standard_raw, url or url_raw"),
    })
}
