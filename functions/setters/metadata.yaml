image: kweave-setters
description: Set the fields that are marked with a kpt-set comment.
tags:
- mutator
sourceURL: functions/setters
license: Apache-2.0
