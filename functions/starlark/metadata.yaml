image: kweave-starlark
description: Run a Starlark script that changes or checks resources.
tags:
- mutator
- validator
sourceURL: functions/starlark
license: Apache-2.0
