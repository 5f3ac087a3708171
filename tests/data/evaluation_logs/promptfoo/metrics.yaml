prompts:
  - { raw: "Is {{number}} marked?", label: plain }
  - { raw: "Say whether {{number}} is marked.", label: "[v2] polite" }
providers:
  - { id: "file://provider.cjs", label: flaky, config: { answers: ["Yes", null, "No"] } }
  - { id: "file://provider.cjs", label: large, config: { answers: ["Yes", "No", "Yes"], cost: 0.008, cachedNumber: 4 } }
defaultTest:
  assert: [{ type: javascript, value: "output.length / 4", metric: length }]
tests:
  - { description: two, vars: { number: 2 }, assert: [{ type: equals, value: "Yes", metric: exact }] }
  - { description: three, vars: { number: 3 }, assert: [{ type: equals, value: "No", metric: exact }] }
  - { description: four, vars: { number: 4 }, assert: [{ type: equals, value: "Yes", metric: exact }] }
