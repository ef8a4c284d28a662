image: kweave-namespace
description: Move resources to a namespace, with the references to what moves.
tags:
- mutator
sourceURL: functions/namespace
license: Apache-2.0
