//! The ways in which a server gives back a value in another form than it took it.
//!
//! Kubernetes' own kinds pass through Go structs. Unless a field is a pointer there, `false`, `0` and `""`
//! are the same as no value: the server drops them, or puts a default in their place. Custom resources are
//! stored as they come, but a controller that writes one back does the same to it.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use serde_json::Value as Json;
use yaml::Step;

use crate::json::Fields;

/// The booleans and numbers of `k8s.io/api` that are no pointers and are left out when they are zero.
#[rustfmt::skip]
const DROPPED_IF_ZERO: &[&str] = &[
    "chapAuthDiscovery", "chapAuthSession", "clusterScope", "deprecated", "exclusiveMaximum", "exclusiveMinimum",
    "globalDefault", "healthCheckNodePort", "hostIPC", "hostNetwork", "hostPID", "hostPort", "initialDelaySeconds",
    "insecureSkipTLSVerify", "minReadySeconds", "nodePort", "nullable", "number", "partition", "paused",
    "preserveUnknownFields", "priority", "publishNotReadyAddresses", "readOnly", "sslEnabled", "stdin", "stdinOnce",
    "tty", "uniqueItems", "unschedulable", "x-kubernetes-embedded-resource", "x-kubernetes-int-or-string",
];

/// The fields in which `0` or `""` asks the server, or a controller, to choose.
#[rustfmt::skip]
const FILLED_IF_ZERO: &[&str] = &[
    "apiGroup", "apiVersion", "caBundle", "clusterIP", "concurrencyPolicy", "count", "dnsPolicy",
    "externalTrafficPolicy", "failureThreshold", "healthCheckNodePort", "imagePullPolicy", "listKind", "nodeName",
    "nodePort", "path", "periodSeconds", "persistentVolumeReclaimPolicy", "podManagementPolicy", "protocol",
    "restartPolicy", "schedulerName", "scheme", "serviceAccount", "serviceAccountName", "sessionAffinity",
    "singular", "successThreshold", "targetPort", "terminationMessagePath", "terminationMessagePolicy",
    "timeoutSeconds", "type", "volumeName",
];

/// Mappings whose keys are the user's, and whose values are kept to the letter.
#[rustfmt::skip]
const TEXT_MAPS: &[&str] = &[
    "annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "options", "parameters",
    "selector", "volumeAttributes",
];

#[rustfmt::skip]
const QUANTITY_MAPS: &[&str] = &[
    "capacity", "default", "defaultRequest", "hard", "limits", "max", "maxLimitRequestRatio", "min", "overhead",
    "podFixed", "requests",
];
const QUANTITIES: &[&str] =
    &["averageValue", "capacity", "divisor", "maximumVolumeSize", "sizeLimit", "tolerance"];

/// An empty one of these selects everything, and a missing one nothing.
const SELECTORS: &[&str] = &["podSelector", "namespaceSelector", "objectSelector", "labelSelector"];

pub struct Field<'p> {
    pub path: &'p [Step<'p>],
    pub kind: &'p str,
    pub is_built_in: bool,
}

impl Field<'_> {
    /// The key that is `up` steps above the field's own. It is empty for an item of a list.
    fn key(&self, up: usize) -> &str {
        match self.path.iter().nth_back(up) {
            Some(Step::Key(key)) => key,
            _ => "",
        }
    }

    fn is_in_text_map(&self) -> bool {
        let is_metadata = self.key(2) == "metadata";
        // The `parameters` of an IngressClass are a reference with fields of its own.
        let is_reference = (self.key(2), self.key(1)) == ("spec", "parameters");
        (self.is_built_in || is_metadata) && TEXT_MAPS.contains(&self.key(1)) && !is_reference
    }

    /// Whether `live` is what a shipped `{}` becomes.
    pub fn is_as_empty_mapping(&self, live: &Json) -> bool {
        match self.key(0) {
            key if self.is_built_in && SELECTORS.contains(&key) => {
                live.is_object() && live.entries("").next().is_none()
            }
            "emptyDir" if self.is_built_in => live.is_object(),
            _ => true,
        }
    }

    pub fn is_same_scalar(&self, shipped: &Json, live: &Json) -> bool {
        if shipped == live || shipped.as_f64().is_some_and(|number| is_float_of(number, shipped, live)) {
            return true;
        }
        let key = self.key(0);
        if self.is_in_text_map() {
            let holds_bytes = self.key(1) == "binaryData" || (self.kind, self.key(1)) == ("Secret", "data");
            return holds_bytes && is_same_by(bytes_of, shipped, live);
        }
        let is_quantity = QUANTITY_MAPS.contains(&self.key(1))
            || QUANTITIES.contains(&key)
            || (self.key(1), key) == ("target", "value");
        (is_quantity && is_same_by(thousandths_of, shipped, live))
            || (matches!(key, "caBundle" | "request") && is_same_by(bytes_of, shipped, live))
            || (!self.is_built_in && is_go_duration_of(shipped, live))
            || (is_zero(shipped) && self.takes_zero_for_none(shipped, live))
    }

    fn takes_zero_for_none(&self, shipped: &Json, live: &Json) -> bool {
        let key = self.key(0);
        match live {
            _ if key == "caBundle" || (self.is_built_in && FILLED_IF_ZERO.contains(&key)) => true,
            Json::Null if !self.is_built_in => true,
            // An empty class is none at all, whereas a missing one is the cluster's default.
            Json::Null if shipped.is_string() => key != "storageClassName" || self.kind == "PersistentVolume",
            Json::Null => DROPPED_IF_ZERO.contains(&key),
            _ => false,
        }
    }
}

/// Whether the server itself adds items to this list, although it has one owner.
pub fn server_adds_to(kind: &str, path: &[Step]) -> bool {
    let [Step::Key("spec"), Step::Key(key)] = path else { return false };
    matches!(
        (kind, *key),
        ("Pod", "tolerations")
            | ("Namespace", "finalizers")
            | ("Service", "clusterIPs" | "ipFamilies")
            | ("NetworkPolicy", "policyTypes")
            | ("CSIDriver", "volumeLifecycleModes")
    )
}

fn is_zero(value: &Json) -> bool {
    *value == false || *value == 0 || *value == ""
}

/// `1.0` comes back as `1`. Two integers are never compared so, since large ones would be rounded.
fn is_float_of(number: f64, shipped: &Json, live: &Json) -> bool {
    (shipped.is_f64() || live.is_f64()) && live.as_f64() == Some(number)
}

fn is_same_by<T: PartialEq>(read: fn(&Json) -> Option<T>, shipped: &Json, live: &Json) -> bool {
    read(shipped).is_some_and(|value| read(live) == Some(value))
}

/// A server rounds a quantity up to thousandths.
fn thousandths_of(value: &Json) -> Option<u128> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
    Some(sdk::quantity::parse(text.strip_prefix('+').unwrap_or(&text))?.div_ceil(1_000_000))
}

/// Base64 as Go reads it: over several lines, and with any bits after the last byte.
pub fn bytes_of(value: &Json) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    LENIENT.decode(value.as_str()?.replace(['\r', '\n'], "")).ok()
}

/// Whether `live` is how Go writes the duration `shipped`, as `1h0m0s` is for `60m`.
fn is_go_duration_of(shipped: &Json, live: &Json) -> bool {
    let Some(mut rest) = shipped.as_str().filter(|text| !text.is_empty()) else { return false };
    let mut total: u64 = 0;
    for (unit, length) in [('h', 3600), ('m', 60), ('s', 1)] {
        if let Some((count, after)) = rest.split_once(unit) {
            let Ok(count) = count.parse::<u32>() else { return false };
            (total, rest) = (total + u64::from(count) * length, after);
        }
    }
    let written = match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    };
    rest.is_empty() && *live == written
}
