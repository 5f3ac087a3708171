prompts: ["Is {{number}} marked?"]
providers:
  - { id: "file://provider.cjs", label: small, config: { answers: ["Yes", "Yes", "Yes"], cost: 0.001 } }
  - { id: "file://provider.cjs", label: large, config: { answers: ["Yes", "No", "Yes"], cost: 0.008 } }
tests:
  - { vars: { number: 2 }, assert: [{ type: equals, value: "Yes" }] }
  - { vars: { number: 3 }, assert: [{ type: equals, value: "No" }] }
  - { vars: { number: 4 }, assert: [{ type: equals, value: "Yes" }] }
