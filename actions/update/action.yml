name: skillmount update
description: Opens or refreshes one pull request that moves the pinned skills, with the diff of their text.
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
  base:
    description: The branch to update. Default is the repository's default branch.
    default: ""
  branch:
    description: The branch of the pull request. It is rewritten on each update.
    default: skillmount/update
runs:
  using: composite
  steps:
    - name: Build skillmount from this action's own commit
      shell: bash
      working-directory: ${{ github.action_path }}/../..
      run: npm ci --include=dev --ignore-scripts && npm run build
    - name: Update the pins
      shell: bash
      working-directory: ${{ github.action_path }}/../..
      run: node --import tsx actions/update/main.ts
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_SOURCES: ${{ inputs.sources }}
        INPUT_SOURCE_TOKEN: ${{ inputs.source-token }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_BRANCH: ${{ inputs.branch }}
