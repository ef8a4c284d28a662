# Hooks for https://pre-commit.com. They run the `kweave` on the PATH; docs/recipes.md shows their use.
- id: kweave-render
  name: kweave render --check
  description: Fails if a package or fleet was changed and not rendered.
  entry: kweave render --check
  language: system
  pass_filenames: false
  always_run: true
- id: kweave-validate
  name: kweave validate
  description: Fails if the API server or an admission policy would refuse a resource.
  entry: kweave validate
  language: system
  pass_filenames: false
  always_run: true
- id: kweave-images
  name: kweave images check
  description: Fails if an image breaks the policy that `args` gives.
  entry: kweave images check
  args: [--no-latest]
  language: system
  pass_filenames: false
  always_run: true
