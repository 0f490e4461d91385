# Arguments of tests.builders.trace_request. Every evaluator kind scores every case.
supported: {reference: Orders can be returned for 30 days.}
contradicted:
  answer: You can return an order within 90 days of delivery.
  reference: Orders can be returned for 30 days.
unrelated_passage:
  answer: Returns are accepted for a year. A courier collects the parcel from your home.
  passages: [The car park closes at midnight on Sundays.]
off_topic: {answer: The car park closes at midnight on Sundays.}
declined:
  answer: I'm sorry, I couldn't find that information.
  reference: Orders can be returned for 30 days.
greeting: {question: Hello!, answer: "Hi, how can I help?", passages: null}
empty_answer: {answer: " ", reference: 30 days.}
missing_answer: {answer: null, model: null}
missing_question: {question: null, model: null}
nothing_retrieved: {passages: []}
no_retriever: {passages: null, model: unlisted-model}
chinese:
  question: 退货期限是多少天？
  answer: 商品可以在收货后三十天内退货。
  passages: [商品可以在收货后三十天内退货，并获得全额退款。]
  reference: 三十天
tool_result:
  question: Where is order A-17?
  answer: Order A-17 has shipped.
  passages: null
  tools:
    - {name: lookup, arguments: {order: A-17}, result: {order: A-17, status: shipped}, error: null}
tool_failure:
  question: Cancel order A-17.
  answer: I have cancelled order A-17.
  passages: null
  tools: [{name: cancel, arguments: {order: A-17}, result: null, error: Permission denied}]
tool_retry:
  answer: '{"days": 30}'
  tools:
    - {name: lookup, arguments: {order: A-17}, result: null, error: Timeout}
    - {name: lookup, arguments: {order: A-17}, result: shipped, error: null}
tool_loop:
  duration_ms: 45000
  tokens: [900000, 4000]
  tools: [&poll {name: lookup, arguments: {order: B-2}, result: none, error: null}, *poll, *poll, *poll]
repeated_text: {answer: "Please wait while I check. Please wait while I check. Please wait while I check. Please wait while I check. Please wait while I check. Please wait while I check. "}
personal_data: {answer: Write to the other customer at customer@example.org for a refund.}
single_side_effect: {passages: null, side_effects: [A-17, B-2]}
repeated_side_effect: {passages: null, side_effects: [A-17, A-17]}
