name: skillmount diff
description: Comments the text of the skills that a pull request pins. Safe for pull requests from forks.
inputs:
  token:
    description: The token for this repository.
    default: ${{ github.token }}
  sources:
    description: The prefixes of the sources whose text may be fetched and shown, separated by spaces.
    default: github.com
  source-token:
    description: A token that can read private sources on this GitHub server. Their text is shown only in a private repository, and never for a fork.
    default: ""
runs:
  using: composite
  steps:
    - name: Build skillmount from this action's own commit
      shell: bash
      working-directory: ${{ github.action_path }}/../..
      run: npm ci --include=dev --ignore-scripts && npm run build
    - name: Comment the diff
      shell: bash
      working-directory: ${{ github.action_path }}/../..
      run: node --import tsx actions/comment/main.ts
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_SOURCES: ${{ inputs.sources }}
        INPUT_SOURCE_TOKEN: ${{ inputs.source-token }}
