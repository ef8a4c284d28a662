image: kweave-replacements
description: Copy a value from one field to others, as kustomize's replacements do.
tags:
- mutator
sourceURL: functions/replacements
license: Apache-2.0
