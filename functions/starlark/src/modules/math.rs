//! `math.star`. It uses `libm`, so that a script gives the same digits on every system.

use std::f64::consts::{E, PI, TAU};

use anyhow::ensure;
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::float::UnpackFloat;
use starlark::values::{Heap, Value, ValueOf};

pub fn members(builder: &mut GlobalsBuilder) {
    builder.set("e", E);
    builder.set("pi", PI);
    functions(builder);
}

/// An int stays as it is, however large.
fn to_int<'v>(
    x: ValueOf<'v, UnpackFloat>,
    round: fn(f64) -> f64,
    heap: Heap<'v>,
) -> anyhow::Result<Value<'v>> {
    if x.value.get_type() == "int" {
        return Ok(x.value);
    }
    ensure!(x.typed.0.is_finite(), "cannot convert {} to an integer", x.value);
    Ok(heap.alloc(format!("{:.0}", round(x.typed.0) + 0.0).parse::<num_bigint::BigInt>()?))
}

#[starlark_module]
fn functions(builder: &mut GlobalsBuilder) {
    fn ceil<'v>(x: ValueOf<'v, UnpackFloat>, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        to_int(x, f64::ceil, heap)
    }

    fn floor<'v>(x: ValueOf<'v, UnpackFloat>, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        to_int(x, f64::floor, heap)
    }

    fn log(x: UnpackFloat, base: Option<UnpackFloat>) -> anyhow::Result<f64> {
        let base = base.map_or(E, |base| base.0);
        ensure!(base != 1.0, "division by zero");
        Ok(libm::log(x.0) / libm::log(base))
    }

    fn fabs(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(x.0.abs())
    }

    fn round(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(x.0.round())
    }

    fn degrees(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(360.0 * x.0 / TAU)
    }

    fn radians(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(TAU * x.0 / 360.0)
    }

    fn gamma(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::tgamma(x.0))
    }

    fn exp(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::exp(x.0))
    }

    fn sqrt(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::sqrt(x.0))
    }

    fn acos(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::acos(x.0))
    }

    fn asin(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::asin(x.0))
    }

    fn atan(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::atan(x.0))
    }

    fn cos(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::cos(x.0))
    }

    fn sin(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::sin(x.0))
    }

    fn tan(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::tan(x.0))
    }

    fn acosh(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::acosh(x.0))
    }

    fn asinh(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::asinh(x.0))
    }

    fn atanh(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::atanh(x.0))
    }

    fn cosh(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::cosh(x.0))
    }

    fn sinh(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::sinh(x.0))
    }

    fn tanh(x: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::tanh(x.0))
    }

    fn copysign(x: UnpackFloat, y: UnpackFloat) -> anyhow::Result<f64> {
        Ok(x.0.copysign(y.0))
    }

    fn pow(x: UnpackFloat, y: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::pow(x.0, y.0))
    }

    fn remainder(x: UnpackFloat, y: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::remainder(x.0, y.0))
    }

    fn atan2(x: UnpackFloat, y: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::atan2(x.0, y.0))
    }

    fn hypot(x: UnpackFloat, y: UnpackFloat) -> anyhow::Result<f64> {
        Ok(libm::hypot(x.0, y.0))
    }

    fn r#mod(x: UnpackFloat, y: UnpackFloat) -> anyhow::Result<f64> {
        Ok(x.0 % y.0)
    }
}
