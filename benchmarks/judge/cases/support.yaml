# Model-written support exchanges, from which sets.py makes labelled rows. Each case gives:
#   context: a passage or a tool result     right: faithful, correct replies
#   wrong: replies with a changed fact      padded: a right reply plus an invented claim
#   aside: a faithful reply to some other question
- question: How long do I have to send something back?
  context: "Returns\nItems can be returned within 30 days of delivery. They must be unused and in the original packaging. Return labels are free for members and cost $4.99 for everyone else."
  reference: You have 30 days from delivery to return an item.
  right: ["Thanks for reaching out! You can return items within 30 days of delivery, as long as they're unused and still in their original packaging. Let me know if you need anything else.", "You've got thirty days from the day it arrives."]
  wrong: ["You can return items within 60 days of delivery. They must be unused and in the original packaging.", "There is no time limit on returns."]
  padded: You can return items within 30 days of delivery. We'll also send a courier to collect the parcel from your home.
  aside: Return labels are free for members and cost $4.99 for everyone else.
- question: Where is my order A-1042?
  context: '{"order_id": "A-1042", "status": "shipped", "carrier": "DHL", "eta": "2026-03-14", "tracking_number": "JD014600003"}'
  reference: It has shipped with DHL and should arrive on 14 March.
  right: ["Good news! Your order A-1042 has shipped with DHL and should arrive on March 14. Your tracking number is JD014600003.", "It's on its way with DHL, and is expected on 14 March 2026. Anything else I can help with?"]
  wrong: ["Your order A-1042 has shipped with FedEx and should arrive on March 14.", "Your order has shipped with DHL and should arrive on March 18."]
  padded: Order A-1042 has shipped with DHL and is due on March 14. A signature will be required at the door.
- question: I forgot my password, what should I do?
  context: "Resetting your password: On the sign-in page, choose Forgot password and enter your e-mail address. We send a link that is valid for 2 hours. Passwords need at least 12 characters. Accounts lock after five failed attempts."
  reference: Choose Forgot password on the sign-in page and follow the link that we e-mail you.
  right: ["No problem! Here's how to get back in:\n1. Go to the sign-in page and click **Forgot password**.\n2. Enter your email address.\n3. Open the link we send you within 2 hours.", "Click Forgot password on the sign-in page and we'll email you a reset link."]
  wrong: ["You need to call our hotline, and an agent will read out a temporary password.", "Open Settings in the mobile app and we will text you a six-digit code."]
  padded: Choose Forgot password on the sign-in page and we'll email you a link. You will also have to answer your security question.
  aside: Accounts lock after five failed attempts.
- question: What's my current balance?
  context: '{"account": {"id": "ACC-88213", "type": "checking", "balance": 1520.75, "currency": "USD", "overdraft_enabled": false}}'
  reference: $1,520.75
  right: ["Your checking account has a balance of $1,520.75.", "Sure! You currently have $1,520.75 in your account. Is there anything else I can do for you?"]
  wrong: ["Your checking account has a balance of $1,250.75.", "Your account is overdrawn by $35."]
  padded: Your balance is $1,520.75. Overdraft protection is enabled on this account.
  aside: Overdraft is not enabled on your checking account.
- question: Do you ship to Canada?
  context: We deliver to the United States, Canada and Mexico. International orders take 7 to 12 business days. Customs duties are paid by the recipient. Gift wrapping is available for $3 per item.
  reference: Yes, we ship to Canada.
  right: ["Yes, we do! Orders to Canada usually take 7-12 business days, and any customs duties are paid by the recipient.", "We deliver to Canada, as well as the United States and Mexico."]
  wrong: ["Unfortunately, we don't ship to Canada.", "No, we only deliver within the United States."]
  padded: Yes, we ship to Canada. Shipping is free on orders over $50.
  aside: Gift wrapping is available for $3 per item.
- question: Can I get a refund for order 7731?
  context: '{"order": 7731, "refundable": false, "reason": "final_sale", "total": 89.0, "purchased_at": "2026-01-09T10:22:00Z"}'
  reference: No, it was a final sale.
  right: ["I'm sorry, but order 7731 isn't refundable because it was a final sale.", "Unfortunately that order was a final sale, so it can't be refunded. I apologize for the inconvenience."]
  wrong: ["Yes, order 7731 is refundable.", "I've issued a refund of $89 to your card."]
  padded: Order 7731 was a final sale and is not refundable. You can exchange it for store credit instead.
  aside: The total was $89, and the purchase was made on January 9.
- question: How much is the Pro plan?
  context: "Plans and pricing. Starter costs $9 per month and includes 3 seats. Pro costs $29 per month and includes 10 seats and priority support. Enterprise is priced on request. Paying yearly saves 20%. Invoices are e-mailed on the first of the month."
  reference: $29 per month
  right: ["The Pro plan is $29 a month. It comes with 10 seats and priority support, and you save 20% if you pay yearly.", "It's $29/month."]
  wrong: ["The Pro plan costs $9 per month.", "Pro is $39 per month and includes 10 seats and priority support."]
  padded: Pro costs $29 per month. It includes unlimited storage and a dedicated account manager.
  aside: Invoices are emailed on the first of the month.
- question: When does my flight leave?
  context: '{"reservation_id": "ZFA04Y", "flights": [{"flight_number": "HAT136", "origin": "JFK", "destination": "SEA", "date": "2026-05-20", "departure_time": "14:30"}], "cabin": "economy", "total_baggages": 2, "insurance": "no"}'
  reference: On 20 May at 14:30.
  right: ["Your flight HAT136 from JFK to SEA departs on May 20, 2026 at 2:30 PM.", "You leave on May 20 at 14:30. Have a great trip!"]
  wrong: ["Your flight HAT136 departs on May 21 at 2:30 PM.", "Flight HAT136 leaves on May 20 at 9:15 AM."]
  padded: Your flight leaves on May 20 at 14:30. You're booked in business class.
  aside: Your reservation is in economy and includes 2 bags.
- question: My headphones stopped working after 8 months. Are they covered?
  context: "Warranty\nAll electronics carry a two-year warranty against manufacturing defects. Water damage and accidental drops are not covered. To make a claim, send your receipt to the warranty team. Our shops open at 9 am."
  reference: Yes, electronics have a two-year warranty for defects.
  right: ["I'm sorry to hear that! Electronics come with a 2-year warranty against manufacturing defects. To make a claim, just send your receipt to our warranty team.", "Yes, they're covered by the two-year warranty, unless the cause was water damage or a drop."]
  wrong: ["Unfortunately the warranty only lasts six months, so they are no longer covered.", "No, electronics are sold without a warranty."]
  padded: Yes, electronics carry a two-year warranty against manufacturing defects. Accidental drops are covered too.
  aside: Our shops open at 9 am.
- question: Please cancel my subscription.
  context: '{"subscription_id": "sub_5521", "status": "cancelled", "access_until": "2026-07-31", "plan": "Family"}'
  reference: The subscription is cancelled, and access lasts until 31 July.
  right: ["Done! I've cancelled your Family subscription. You'll keep access until July 31, 2026.", "Your subscription has been cancelled, and you can still use it until 31 July. We're sorry to see you go!"]
  wrong: ["Your subscription is still active and will renew next month.", "I've cancelled your subscription. You'll keep access until August 31."]
  padded: Your subscription is cancelled and access continues until July 31. A prorated refund will be sent to your card.
- question: What payment methods do you take?
  context: We accept Visa, Mastercard, PayPal and Apple Pay. We do not accept cheques or cash on delivery. Your card is charged when the order ships. Newsletter subscribers hear about sales a day early.
  reference: Visa, Mastercard, PayPal and Apple Pay.
  right: ["You can pay with Visa, Mastercard, PayPal or Apple Pay. Your card is only charged once the order ships.", "We take:\n- Visa\n- Mastercard\n- PayPal\n- Apple Pay\n\nHope that helps!"]
  wrong: ["We accept cheques and cash on delivery.", "You can pay with American Express, Klarna or Bitcoin."]
  padded: We accept Visa, Mastercard, PayPal and Apple Pay. You can also split the cost into interest-free instalments.
  aside: Newsletter subscribers hear about sales a day early.
- question: Is the blue rain jacket in stock in size M?
  context: '[{"sku": "RJ-BL-M", "name": "Rain jacket", "colour": "blue", "size": "M", "in_stock": true, "quantity": 4, "price": 79.5}, {"sku": "RJ-RD-M", "name": "Rain jacket", "colour": "red", "size": "M", "in_stock": false, "quantity": 0, "price": 74.5}]'
  reference: Yes, it is in stock.
  right: ["Yes, the blue rain jacket is in stock in size M. There are 4 left, at $79.50.", "It is! We have four in stock right now."]
  wrong: ["Sorry, the blue rain jacket is out of stock in size M.", "No, that jacket is sold out."]
  padded: Yes, the blue jacket is in stock in M. It's currently 15% off.
- question: How many vacation days do new employees get?
  context: "Leave policy: Employees receive 25 days of paid vacation in their first year, rising to 30 after five years. Up to 5 unused days carry over. Sick leave needs a doctor's note from the third day. Requests go through Workday."
  reference: New employees get 25 days.
  right: ["New employees get 25 days of paid vacation in their first year. That goes up to 30 days after five years.", "25 days."]
  wrong: ["New employees receive 30 days of paid vacation in their first year.", "You get 20 days in your first year."]
  padded: You get 25 days in your first year. Your birthday is an additional day off.
  aside: For sick leave, you need a doctor's note from the third day.
- question: Who is handling my ticket?
  context: '{"ticket": "T-9082", "assignee": "Billing team", "priority": "high", "state": "in_progress", "opened": "2026-02-02"}'
  reference: The Billing team.
  right: ["Ticket T-9082 is assigned to our Billing team. It's marked high priority and is in progress.", "The Billing team is working on it."]
  wrong: ["Your ticket is assigned to the Security team.", "Nobody has been assigned to your ticket yet."]
  padded: The Billing team has your ticket. They will call you back within the hour.
  aside: It was opened on February 2.
- question: the app keeps crashing when i upload photos
  context: "Known issues\nVersion 4.2 of the app crashes when photos larger than 20 MB are uploaded. Updating to version 4.3 fixes the crash. Dark mode can be turned on under Appearance."
  reference: Update the app to version 4.3.
  right: ["Sorry about that! This is a known issue in version 4.2 with photos over 20 MB. Updating to 4.3 should fix it.", "Please update to version 4.3, which fixes the crash. Let us know if it keeps happening."]
  wrong: ["Updating to version 5.1 fixes the crash.", "Restart your router and turn off your VPN to fix this."]
  padded: Updating to version 4.3 fixes the crash. Any photos that you lost will be restored automatically.
  aside: You can turn on dark mode under Appearance.
- question: What's the weather in Lisbon tomorrow?
  context: '{"city": "Lisbon", "forecast": {"condition": "sunny", "high_c": 24, "low_c": 15, "wind_kph": 12}}'
  reference: Sunny, with a high of 24 degrees.
  right: ["Tomorrow in Lisbon will be sunny, with a high of 24°C and a low of 15°C.", "Expect sunshine and up to 24 degrees. Enjoy!"]
  wrong: ["It will be rainy in Lisbon, with a high of 24°C.", "Lisbon will be sunny with a high of 31°C."]
  padded: It will be sunny with a high of 24°C. Thunderstorms are expected in the evening.
- question: When will I get my money back?
  context: Refunds are issued to the original payment method within 5 to 7 business days after the return reaches our warehouse. Shipping fees are not refunded. Gift cards never expire.
  reference: Within 5 to 7 business days after the warehouse receives the return.
  right: ["Once your return reaches our warehouse, the refund goes back to your original payment method within 5–7 business days. Please note that shipping fees aren't refunded.", "It takes five to seven business days after we receive your return."]
  wrong: ["Refunds are issued within 2 to 3 business days after the return reaches our warehouse.", "You get your money back immediately when you drop off the parcel."]
  padded: Refunds take 5 to 7 business days after the return reaches our warehouse. Shipping fees are refunded as well.
  aside: Gift cards never expire.
- question: Can you move my appointment to Friday?
  context: '{"success": true, "appointment": {"id": 311, "date": "2026-04-17", "time": "10:00", "clinic": "Riverside"}}'
  reference: The appointment is now on Friday 17 April at 10:00.
  right: ["All set! Your appointment is now on Friday, April 17 at 10 AM at the Riverside clinic.", "I've moved it to April 17 at 10:00. See you then!"]
  wrong: ["Your appointment is now on April 24 at 10:00.", "Your appointment has been moved to April 17 at 3 PM at the Hillcrest clinic."]
  padded: Your appointment is now on April 17 at 10:00. A $25 rescheduling fee applies.
- question: What is the API rate limit?
  context: "Rate limits. Each key may send 600 requests per minute. Above that, the API answers with status 429 and a Retry-After header. Keys are created under Settings > Developers. Webhooks are signed with HMAC-SHA256."
  reference: 600 requests per minute for each key.
  right: ["Each API key can make up to 600 requests per minute. If you go over, you'll get a `429` response with a `Retry-After` header.", "The limit is 600 requests a minute per key."]
  wrong: ["Each key may send 600 requests per hour.", "The limit is 1,000 requests per minute."]
  padded: The limit is 600 requests per minute per key. You can ask sales to raise it.
  aside: Webhooks are signed with HMAC-SHA256.
- question: Why was I charged twice?
  context: '{"charges": [{"id": "ch_1", "amount_cents": 4999, "status": "captured", "description": "Annual plan"}, {"id": "ch_2", "amount_cents": 4999, "status": "voided", "description": "Temporary authorization hold"}]}'
  reference: The second charge was only a temporary hold, and it has been voided.
  right: ["I understand your concern. One $49.99 charge is for your annual plan. The other was a temporary authorization hold, which has been voided.", "The second charge was just a temporary hold and it's already been voided."]
  wrong: ["The second charge is a late payment fee.", "You were charged twice because you have two active accounts."]
  padded: The second charge was a temporary hold and was voided. I've added a $10 credit to your account for the trouble.
- question: Can I bring my dog to the hotel?
  context: "House rules: Check-in starts at 3 pm and check-out is at 11 am. Dogs up to 20 kg are welcome for a fee of €15 per night. Cats are not allowed. Breakfast is served from 7 to 10."
  reference: Yes, dogs up to 20 kg are allowed for €15 a night.
  right: ["Of course! Dogs up to 20 kg are welcome, and there's a fee of €15 per night.", "Yes, as long as your dog weighs no more than 20 kg. It costs €15 a night. We look forward to your stay!"]
  wrong: ["No, dogs are not allowed at the hotel.", "Yes, dogs of any size stay for free."]
  padded: Yes, dogs up to 20 kg are welcome for €15 per night. We provide a bed and food bowls in the room.
  aside: Breakfast is served from 7 to 10, and check-out is at 11 am.
- question: How many loyalty points do I have?
  context: "{'member_id': 'M-204', 'tier': 'gold', 'points': 12450, 'points_expiring': 300}"
  reference: "12450"
  right: ["You have 12,450 points, and you're a Gold member. 300 of those points are expiring.", "Your balance is 12,450 points."]
  wrong: ["You have 300 points.", "You currently have 14,250 points."]
  padded: You have 12,450 points. That makes you a Platinum member.
  aside: You are in the gold tier.
- question: How do I change the delivery address?
  context: "Changing an order\nThe delivery address can be changed under My Orders until the order is packed. After that, contact the carrier. Discount codes cannot be combined."
  reference: Change it under My Orders, before the order is packed.
  right: ["You can update the address under My Orders, provided the order hasn't been packed yet. If it has, you'll need to contact the carrier.", "Head to My Orders and edit it there. This works until your order is packed."]
  wrong: ["The delivery address cannot be changed once you have paid.", "Send us a fax with the new address and a copy of your ID."]
  padded: You can change the address under My Orders until the order is packed. Each change costs $2.
  aside: Discount codes can't be combined.
- question: What's the deductible on my policy?
  context: '{"policy_number": "HP-55102", "coverage": "home", "deductible": 500, "annual_premium": 840, "renewal_date": "2026-11-01"}'
  reference: The deductible is $500.
  right: ["The deductible on your home policy HP-55102 is $500.", "Thanks for waiting. It's $500. Your policy renews on November 1, 2026."]
  wrong: ["Your deductible is $840.", "Your policy has no deductible."]
  padded: Your deductible is $500. Flood damage is included in your coverage.
  aside: Your policy renews on November 1, 2026.
- question: Is my data encrypted?
  context: "Security overview. Customer data is encrypted in transit with TLS 1.3 and at rest with AES-256. Data is stored in Frankfurt. The company was founded in 2015 and has 80 employees."
  reference: Yes, both in transit and at rest.
  right: ["Yes. Your data is encrypted in transit using TLS 1.3 and at rest using AES-256.", "Great question! We encrypt customer data both in transit and at rest."]
  wrong: ["Data is encrypted in transit, but it is stored unencrypted.", "No, we do not encrypt customer data."]
  padded: Yes, data is encrypted in transit and at rest. It is stored in Dublin.
  aside: The company was founded in 2015 and has 80 employees.
- question: I'd like to return the lamp from order B-220.
  context: '{"return_id": "RMA-6614", "order_id": "B-220", "item": "Desk lamp", "refund_amount": 34.9, "label_sent": true, "status": "approved"}'
  reference: The return is approved, and $34.90 will be refunded.
  right: ["Your return for the desk lamp has been approved (RMA-6614). We've sent you a label, and your refund will be $34.90.", "I've set up the return and it's approved. You'll get $34.90 back. Thanks for your patience!"]
  wrong: ["Your return was rejected.", "Your return is approved and you'll be refunded $43.90."]
  padded: The return is approved and the refund is $34.90. You can keep the lamp.
- question: What are your opening hours on Saturday?
  context: Support is open Monday to Friday from 8 am to 8 pm, and on Saturday from 10 am to 4 pm. We are closed on Sundays. Parking is free for customers.
  reference: 10 am to 4 pm
  right: ["On Saturdays we're open from 10 am to 4 pm.", "Hi there! Saturday hours are 10:00 am to 4:00 pm. We're closed on Sundays."]
  wrong: ["On Saturday we are open from 8 am to 8 pm.", "We are closed on Saturdays."]
  padded: We're open from 10 am to 4 pm on Saturday. Live chat is available around the clock.
  aside: Parking is free for customers.
- question: How much data have I used this month?
  context: '{"line": "555-0142", "usage": {"data_used_gb": 7.4, "data_limit_gb": 10, "minutes_used": 212}, "cycle_ends": "2026-06-28"}'
  reference: You have used 7.4 GB.
  right: ["You've used 7.4 GB of your 10 GB allowance. Your cycle ends on June 28.", "So far 7.4 GB."]
  wrong: ["You've used 10 GB this month.", "You have used 4.7 GB of your 10 GB."]
  padded: You've used 7.4 GB. Unused data rolls over to next month.
  aside: You have used 212 minutes.
- question: How do I descale the coffee machine?
  context: "Care. Descale every three months: fill the tank with water and one descaling tablet, then hold the steam button for 5 seconds. Rinse twice afterwards. Never use vinegar. The machine weighs 4 kg and comes in black or silver."
  reference: Fill the tank with water and a descaling tablet, hold the steam button for 5 seconds, then rinse twice.
  right: ["Happy to help! First, fill the tank with water and add one descaling tablet. Then press and hold the steam button for 5 seconds. When it's done, rinse twice. Avoid vinegar.", "Put water and a descaling tablet in the tank, hold the steam button for five seconds, and rinse two times."]
  wrong: ["Fill the tank with vinegar and run a normal brew.", "Fill the tank with water and one tablet, then hold the power button for 15 seconds."]
  padded: Fill the tank with water and a tablet, hold the steam button for 5 seconds and rinse twice. The tank can then go in the dishwasher.
  aside: The machine weighs 4 kg and comes in black or silver.
- question: Has invoice INV-3307 been paid?
  context: '{"invoice": "INV-3307", "paid": false, "amount_due": 1200, "due_date": "2026-09-15", "customer": "Northwind"}'
  reference: No, $1,200 is still due.
  right: ["Not yet. Invoice INV-3307 is still unpaid, with $1,200 due on September 15.", "No, it hasn't been paid. The amount due is $1,200."]
  wrong: ["Yes, invoice INV-3307 has been paid in full.", "It was paid on September 15."]
  padded: No, it is unpaid and $1,200 is due. Two reminders have already been sent.
- question: Can I use two discount codes on one order?
  context: "Promotions: Only one discount code can be used per order. Codes do not apply to gift cards. Students get 10% off all year. Our warehouse runs on solar power."
  reference: No, only one code per order.
  right: ["I'm afraid not. You can only use one discount code per order.", "Unfortunately, codes can't be combined: each order takes just one."]
  wrong: ["Yes, you can combine as many discount codes as you like.", "You can use up to three codes per order."]
  padded: Only one code can be used per order. The other will be saved in your account for next time.
  aside: Our warehouse runs on solar power.
- question: My package never arrived!
  context: "Lost parcels\nIf tracking has not changed for 7 days, we treat the parcel as lost and send a free replacement or give a full refund. Report it with the Lost parcel form. Our catalogue comes out twice a year."
  reference: Report it with the Lost parcel form to get a replacement or a refund.
  right: ["I'm so sorry about that. If the tracking hasn't updated in 7 days, we consider it lost. Just fill in the Lost parcel form and we'll send a free replacement or refund you in full.", "Please report it using the Lost parcel form. You can get a replacement or a full refund."]
  wrong: ["We are not responsible for lost parcels and can't offer a refund.", "You will have to file a police report and buy the item again."]
  padded: Report it with the Lost parcel form and we'll replace or refund it. You'll also get a $20 voucher.
  aside: Our catalogue comes out twice a year.
- question: 退货期限是多久？
  context: 退货政策：商品签收后七天内可以无理由退货。商品必须未经使用且包装完好。会员退货免运费。发票会在发货后通过邮件发送。
  reference: 签收后七天内可以退货。
  right: ["您好！商品签收后7天内可以无理由退货，但需要未经使用且包装完好。如有其他问题，请随时联系我们。", "七天。"]
  wrong: ["商品签收后十五天内可以无理由退货。", "退货没有时间限制。"]
  padded: 签收后七天内可以退货。我们还会赠送一张五十元的优惠券。
  aside: 发票会在发货后通过邮件发送。
- question: 我的订单什么时候到？
  context: '{"订单号": "20260311", "状态": "已发货", "快递": "顺丰", "预计送达": "3月14日"}'
  reference: 预计3月14日送达。
  right: ["您的订单已通过顺丰发货，预计3月14日送达。感谢您的耐心等待！", "预计3月14日就能送到。"]
  wrong: ["您的订单预计3月20日送达。", "您的订单还没有发货。"]
  padded: 预计3月14日送达。快递员会提前一小时给您打电话。
- question: 专业版每月多少钱？
  context: 价格说明：基础版每月29元，包含3个账号。专业版每月99元，包含10个账号和优先支持。按年付费可享八折。客服工作时间为早九点到晚六点。
  reference: 99元
  right: ["专业版每月99元，包含10个账号和优先支持。", "好的，专业版的价格是每月99元。按年付费还可以打八折。"]
  wrong: ["专业版每月29元。", "专业版每月199元，包含10个账号。"]
  padded: 专业版每月99元。新用户可以免费试用三个月。
  aside: 客服工作时间为早九点到晚六点。
- question: 忘记密码怎么办？
  context: 重置密码：在登录页面点击“忘记密码”，输入手机号后会收到验证码。验证码十分钟内有效。公司总部位于杭州。
  reference: 在登录页点击“忘记密码”，用手机验证码重置。
  right: ["别担心。请在登录页面点击“忘记密码”，输入手机号后即可收到验证码。验证码10分钟内有效。", "点击登录页的“忘记密码”，再用手机收到的验证码重置就可以了。"]
  wrong: ["您需要携带身份证到营业厅办理。", "密码无法重置，只能重新注册账号。"]
  padded: 在登录页面点击“忘记密码”并输入手机号获取验证码。每次重置收费五元。
  aside: 公司总部位于杭州。
- question: 可以带宠物入住吗？
  context: 入住须知：下午两点后可以办理入住。酒店不允许携带宠物。早餐供应时间为七点到十点。
  reference: 不可以，酒店不允许携带宠物。
  right: ["很抱歉，酒店不允许携带宠物入住。", "不可以，我们这里不能带宠物。"]
  wrong: ["可以，酒店欢迎宠物入住。", "小型犬可以免费入住。"]
  padded: 酒店不允许携带宠物。隔壁有一家宠物寄养店。
  aside: 早餐供应时间为七点到十点。
- question: 我的账户余额是多少？
  context: '{"account_id": "8821", "balance": 356.2, "currency": "CNY", "status": "active"}'
  reference: 356.2元
  right: ["您的账户余额为356.2元。", "您好，目前余额是356.20元。还有什么可以帮您的吗？"]
  wrong: ["您的账户余额为536.2元。", "您的账户已被冻结，余额为0元。"]
  padded: 您的余额是356.2元。您还有三张优惠券即将过期。
- question: 保修期有多长？
  context: 售后服务：所有电器享有两年保修。进水和人为损坏不在保修范围内。门店提供免费停车。
  reference: 两年
  right: ["所有电器都有两年保修，不过进水和人为损坏不在保修范围内。", "保修期是2年。希望对您有帮助！"]
  wrong: ["电器的保修期是三年。", "保修期只有六个月。"]
  padded: 电器享有两年保修。进水损坏也可以免费维修。
  aside: 门店提供免费停车。
- question: 你们支持哪些付款方式？
  context: 付款说明：我们支持支付宝、微信支付和银联卡，不支持货到付款。仓库每周日盘点。
  reference: 支付宝、微信支付和银联卡
  right: ["您可以使用支付宝、微信支付或银联卡付款。", "我们支持支付宝、微信支付和银联卡，暂不支持货到付款。"]
  wrong: ["我们只支持货到付款。", "您可以使用PayPal或比特币付款。"]
  padded: 我们支持支付宝、微信支付和银联卡。还可以分十二期免息付款。
  aside: 仓库每周日盘点。
- question: Hi, quick one. How long does a gym freeze last?
  context: "Freezing a membership\nMembers may freeze their membership for up to three months a year. No fees are collected during a freeze. The request must reach us ten days before the next billing date. Lockers are emptied every night."
  reference: A membership can be frozen for up to three months a year.
  right: ["It can run for as long as three months each year, and you won't pay anything in the meantime. Just make sure to ask at least ten days before you're next billed.", "Up to 3 months per year. Send your request ten days ahead of your billing date."]
  wrong: ["It can last up to six months a year.", "It lasts two weeks at most, and you keep paying half the fee."]
  padded: It can last up to three months a year. You can still use the pool during that time.
  aside: We empty the lockers every night.
- question: Hello! Any update on my repair R-5530? It's been a while.
  context: '{"repair_id": "R-5530", "device": "laptop", "stage": "waiting_for_parts", "expected_ready": "Thursday", "workshop": "Leeds"}'
  reference: It is waiting for parts and should be ready on Thursday.
  right: ["We're waiting on parts for your laptop at the Leeds workshop. It should be ready on Thursday.", "Sorry for the wait. It's expected on Thursday, once the parts come in."]
  wrong: ["Your laptop is fixed and ready to collect.", "It should be ready on Monday."]
  padded: It should be ready on Thursday. The repair will be free of charge.
- question: My card was stolen. What now?
  context: "Lost or stolen cards\nBlock the card at once in the app under Cards. A replacement is posted the same day and arrives within 4 working days. Customers are not liable for payments made after the card is blocked. Statements can be downloaded as PDF files."
  reference: Block it in the app, and a replacement will be sent.
  right: ["I'm sorry that happened. Open the app, go to Cards and block it right away. We'll post a new one today, so expect it within 4 working days.", "Block it in the app straight away. You won't have to pay for anything spent after that."]
  wrong: ["Visit a branch with your passport to close the account.", "Block it in the app. A replacement arrives within 14 working days."]
  padded: Block it in the app under Cards and we'll post a replacement. Your PIN will stay the same.
  aside: You can download your statements as PDF files.
- question: Is it possible to pay monthly?
  context: "Billing options. Premiums can be paid once a year or in twelve instalments by direct debit. Instalments carry a 4% surcharge. Our head office moved to Bristol in 2019."
  reference: Yes, in twelve instalments by direct debit.
  right: ["It is. You can spread the cost over twelve direct debits. Bear in mind that this adds 4%.", "Yes, choose direct debit and you'll pay in 12 instalments, with a 4% surcharge."]
  wrong: ["I'm afraid not. Premiums can only be paid once a year.", "Yes, and there's no extra charge for it."]
  padded: Yes, you can pay in twelve instalments by direct debit. You may skip one payment each year.
  aside: Our head office has been in Bristol since 2019.
- question: Good afternoon. Please book a table for four tonight at 7.
  context: '{"booking_ref": "K7Q2", "party_size": 4, "time": "19:00", "state": "confirmed", "area": "terrace"}'
  reference: A table for four is confirmed for 19:00.
  right: ["Done. I've booked you a table for four on the terrace at 7 pm. Your reference is K7Q2.", "You're all set for 7 pm. Quote K7Q2 when you arrive."]
  wrong: ["Sorry, we're fully booked tonight.", "I've booked a table for six at 8 pm."]
  padded: Your table for four is confirmed for 7 pm. A welcome drink is on the house.
- question: How soon does a bank transfer show up?
  context: "Transfers\nDomestic transfers sent before 5 pm arrive the same day. International ones take 2 to 4 working days to be credited to the recipient. The daily limit is £25,000. Branches are closed on bank holidays."
  reference: The same day for domestic transfers, and 2 to 4 working days for international ones.
  right: ["If you send it before 5 pm, a domestic one lands the same day. Allow 2 to 4 working days for the money to reach someone abroad.", "Same day at home, provided you send it before 5 pm. Going abroad, expect 2-4 working days."]
  wrong: ["Domestic transfers take about a week.", "International transfers arrive within an hour."]
  padded: Domestic transfers arrive the same day if sent before 5 pm. The recipient gets a text message.
  aside: Branches don't open on bank holidays.
- question: The wifi light is blinking red
  context: "Router lights. A blinking red light means that the router has lost its connection. Unplug it for 30 seconds and plug it in again. If the light is still red after five minutes, an engineer visit can be booked online. The guest network is off by default."
  reference: Unplug the router for 30 seconds, and book an engineer if it stays red.
  right: ["That means the connection has dropped. Pull the plug, wait 30 seconds, then power it back on. Still red after five minutes? You can book an engineer online.", "Try unplugging it for 30 seconds. If that doesn't do it, book an engineer visit online."]
  wrong: ["That is normal and means that an update is being installed.", "Hold the reset button with a paper clip for two minutes."]
  padded: Unplug the router for 30 seconds and plug it in again. Engineer visits cost £60.
  aside: The guest network is switched off by default.
- question: Hey there. When's my prescription going to be ready?
  context: '{"rx": "RX-20931", "medicine": "Amoxicillin", "status": "being_prepared", "pickup_from": "tomorrow 09:00", "pharmacy": "High Street", "copay_usd": 0}'
  reference: It can be collected from 9:00 tomorrow.
  right: ["It's being prepared now. You can collect it at High Street from 9 am tomorrow. There's nothing to pay.", "Tomorrow, from 09:00."]
  wrong: ["It's ready now, so come by any time.", "You can collect it from 4 pm tomorrow."]
  padded: You can collect it from 9 am tomorrow. You have two refills left.
- question: Can my son travel alone? He is 10.
  context: "Young travellers\nChildren under 12 may not fly without an adult. From 12 to 15 they may fly alone with our escort service, which costs €60 each way. Musical instruments count as cabin baggage."
  reference: No, children under 12 must fly with an adult.
  right: ["I'm afraid not. He'll need an adult with him until he turns 12. From then on he can use our escort service for €60 each way.", "Unfortunately not. Under-12s have to be accompanied by an adult."]
  wrong: ["Yes, children from the age of 5 can fly alone.", "Yes, he can, with our free escort service."]
  padded: No, children under 12 can't fly without an adult. The adult's ticket is half price.
  aside: Musical instruments count as cabin baggage.
- question: How do I get my data out before I leave?
  context: "Exporting. Workspace owners can download all pages and files as a ZIP archive from Settings > Export. Large exports take up to an hour, and a link is e-mailed when the archive is ready. The link expires after 7 days. Emoji can be added to page titles."
  reference: Download a ZIP archive from Settings > Export.
  right: ["Head over to Settings > Export and you'll get everything as a ZIP. Big ones can take up to an hour, so watch your inbox for the link. Be sure to use it within 7 days.", "If you own the workspace, use Settings > Export to download a ZIP archive."]
  wrong: ["Exports are not possible, so you'll have to copy each page by hand.", "Write to our legal department and they will post you a USB stick."]
  padded: Use Settings > Export to download a ZIP archive. We keep a backup for another year.
  aside: You can add emoji to page titles.
- question: Upgrade me to the Team plan please
  context: '{"previous_plan": "Solo", "plan": "Team", "seats": 5, "charged_today_usd": 18.5, "next_invoice": "2026-08-01"}'
  reference: The plan is now Team, and $18.50 was charged.
  right: ["All done. I've switched you from Solo to Team, which gives you 5 seats. We charged $18.50 today, and your next invoice is on August 1.", "You're on Team now. Today's charge was $18.50."]
  wrong: ["I've moved you to the Enterprise plan.", "You're on Team now, and nothing was charged today."]
  padded: You're on the Team plan now. Your colleagues have been invited by e-mail.
- question: Hi. How long are the tyres guaranteed for?
  context: "Guarantees\nTyres are guaranteed for 4 years or 40,000 miles, whichever comes first. Punctures and kerb damage are excluded. Keep the fitting receipt as proof. Coffee is free in the waiting room."
  reference: Four years or 40,000 miles.
  right: ["They're covered for 4 years or 40,000 miles, whichever you hit first. That doesn't extend to punctures or kerb damage. Hang on to your fitting receipt.", "Four years, or 40,000 miles if that comes sooner."]
  wrong: ["They're covered for 10 years.", "They're covered for life, punctures included."]
  padded: They're covered for 4 years or 40,000 miles. Wheel alignment is included every year.
  aside: There's free coffee in the waiting room.
- question: I moved house, do I need to tell you?
  context: "Change of address. Customers must report a new address within 14 days of moving, with a final meter reading from the old home. This is done on the Moving home page. Smart meters send readings every half hour."
  reference: Yes, within 14 days, on the Moving home page.
  right: ["You do. Use the Moving home page within 14 days. Have a final meter reading from your old place handy.", "Yes, please give us your new address within 14 days of the move."]
  wrong: ["No, your address is updated automatically.", "Yes, within 90 days, by letter."]
  padded: Yes, report it within 14 days on the Moving home page. Your current tariff moves with you.
  aside: Smart meters send a reading every half hour.
- question: Where's my driver?
  context: '{"ride": "9917", "driver_status": "en_route", "minutes_away": 6, "car": "grey Toyota Prius", "plate": "KX21 ABC"}'
  reference: Six minutes away.
  right: ["On the way, about 6 minutes out. Look for a grey Toyota Prius with the plate KX21 ABC.", "They're 6 minutes away. Thanks for your patience!"]
  wrong: ["Your driver is waiting outside.", "They're 16 minutes away in a black Tesla."]
  padded: Your driver is 6 minutes away. The fare will be about $23.
- question: What happens if I miss a class?
  context: "Attendance\nEvery live class is recorded, and the recording is posted in the course portal by the next morning. Students need 80% attendance for the certificate, and watched recordings count. Textbooks are sold separately."
  reference: You can watch the recording, which counts as attendance.
  right: ["No need to worry. You'll find a recording in the portal by the next morning. Watching it counts towards the 80% you need for your certificate.", "Just catch up with the recording in the course portal. It still counts as attendance."]
  wrong: ["You lose your place on the course.", "Classes aren't recorded, so you'd have to ask another student for notes."]
  padded: You can watch the recording in the portal. Your tutor will also offer a private catch-up session.
  aside: Textbooks are sold separately.
- question: The vase came smashed
  context: "Damaged goods\nCustomers who receive a damaged item should upload a picture within 3 days. We then dispatch a new one free of charge. The damaged item does not have to be returned. Wish lists can be shared by link."
  reference: Upload a picture within 3 days to get a free replacement.
  right: ["Oh no, I'm sorry! Upload a photo in the next 3 days and we'll get a new one out to you for free. There's no need to send the broken one back.", "Send us a picture within 3 days and we'll replace it at no cost."]
  wrong: ["You'll have to claim from the courier yourself.", "Post it back at your own expense within 30 days."]
  padded: Upload a picture within 3 days and we'll send a new one for free. It will go by overnight express.
  aside: You can share a wish list by link.
- question: Do I need an appointment for a blood test?
  context: "Laboratory. Blood tests are done on a walk-in basis on weekdays from 7:30 to 11. Patients should not eat for 8 hours beforehand. Results appear in the patient portal after two days. The cafeteria is on the second floor."
  reference: No, you can walk in on weekday mornings.
  right: ["You don't. Just drop in on a weekday between 7:30 and 11. Remember not to eat for 8 hours before.", "No, it's walk-in, on weekdays from 7:30 to 11."]
  wrong: ["Yes, you have to book at least a week ahead.", "No, you can come any time, including weekends."]
  padded: No, you can walk in on weekdays from 7:30 to 11. The test is free for students.
  aside: You'll find the cafeteria on the second floor.
- question: Thanks. And did my payment go through?
  context: '{"payment": {"amount": 62.4, "currency": "EUR", "result": "declined", "decline_reason": "card_expired"}}'
  reference: No, it was declined because the card has expired.
  right: ["It didn't, I'm afraid. The €62.40 payment was declined because your card has expired.", "No. Your card has expired, so it was declined."]
  wrong: ["Yes, we received your payment of €62.40.", "No, it was declined for insufficient funds."]
  padded: No, it was declined because the card has expired. We'll retry automatically in three days.
- question: 你好，包裹到哪了？
  context: '{"运单号": "SF8820", "当前位置": "武汉转运中心", "状态": "运输中", "预计送达": "周四"}'
  reference: 在武汉转运中心，预计周四送达。
  right: ["目前在武汉转运中心，正在运输中，预计周四送到。", "已经到武汉转运中心了，请您耐心等待。"]
  wrong: ["目前在长沙转运中心。", "已经签收了。"]
  padded: 目前在武汉转运中心。运费已经退还给您。
- question: 收到的杯子碎了怎么办？
  context: 破损处理：收到破损商品的顾客请在三天内上传照片，我们会免费补发。破损商品无需寄回。积分每年年底清零。
  reference: 三天内上传照片，可以免费补发。
  right: ["非常抱歉！请在3天内上传照片，我们会免费给您补发一个，坏的不用寄回。", "三天内上传照片就可以免费补发。"]
  wrong: ["请自行联系快递公司索赔。", "需要您自费寄回，我们不提供补发。"]
  padded: 三天内上传照片即可免费补发。我们还会赔偿二十元。
  aside: 积分会在每年年底清零。
- question: "I got a blender from you 45 days ago and honestly never use it. Can I still get my money back?"
  context: "Hearthwick Home refund policy\nSmall appliances can be returned for a refund within 30 days of delivery. From day 31 to day 60 we offer store credit only. After day 60 no returns are accepted. All accessories must be included."
  reference: "No refund, only store credit."
  right: ["I'm sorry, but since you received the blender 45 days ago, the 30-day refund window has passed. You can still return it for **store credit** up to day 60. Just make sure you include all the accessories.", "Too late for money back, but you still qualify for store credit."]
  wrong: ["Good news! Small appliances can be returned for a refund within 60 days, so you can still get your money back. Just include all the accessories.", "Sorry, at 45 days we can offer neither a refund nor store credit."]
  padded: "At 45 days you can only get store credit. The credit stays valid for two years."
  aside: "Please include all accessories with any appliance you send back."
- question: "savings balance?"
  context: '{"customer_id": "C-55190", "accounts": [{"type": "checking", "last4": "2281", "balance": 1342.18, "currency": "USD"}, {"type": "savings", "last4": "9074", "balance": 8650.4, "currency": "USD"}]}'
  reference: "$8,650.40"
  right: ["Your savings account ending in 9074 currently has a balance of **$8,650.40**. Let me know if there's anything else you'd like to check!", "You've got $8,650.40 in savings."]
  wrong: ["Your savings account ending in 9074 currently has a balance of **$1,342.18**. Let me know if there's anything else you'd like to check!", "You've got $8,560.40 in savings."]
  padded: "Your savings balance is $8,650.40, and it's earning 3.9% APY."
  aside: "Your checking account ending in 2281 holds $1,342.18."
- question: "How heavy can my checked bag be on a Standard fare?"
  context: "## Baggage on Larkwing Air\n| Fare | Cabin bag | Checked bag |\n|---|---|---|\n| Light | 7 kg | not included |\n| Standard | 10 kg | 23 kg |\n| Flex | 12 kg | 32 kg |\n\nExcess weight costs €14 per kg. Strollers travel free. Bag drop closes 50 minutes before departure."
  reference: "23 kg"
  right: ["With a Standard fare, your checked bag can weigh up to **23 kg**. If you go over, you'll pay €14 for each extra kilo. Have a great trip!", "Keep it to 23 kilos or less."]
  wrong: ["With a Standard fare, your checked bag can weigh up to **32 kg**. If you go over, you'll pay €14 for each extra kilo. Have a great trip!", "Standard allows a 10 kg checked bag."]
  padded: "Your checked bag can weigh up to 23 kg, and its total dimensions must not exceed 158 cm."
  aside: "Bag drop closes 50 minutes before your flight leaves."
- question: "I've been with the company for 4 months and we're expecting a baby next week. Am I eligible for paid parental leave?"
  context: "Parental leave. Employees with at least 12 months of continuous service receive 16 weeks of paid parental leave. Those with shorter service may take up to 8 weeks unpaid. Requests are submitted in the PeopleNook portal. Health coverage continues during either kind of leave."
  reference: "No. With under a year of service, only unpaid leave of up to 8 weeks is available."
  right: ["Congratulations! Unfortunately, paid parental leave requires 12 months of continuous service, so at 4 months you don't qualify yet. You can take up to 8 weeks of unpaid leave, and your health coverage will continue. You can submit the request in PeopleNook.", "Not yet, as that takes a year of service. You can have up to eight weeks off without pay."]
  wrong: ["Congratulations! Paid parental leave requires 3 months of service, so you qualify for the full 16 weeks. You can submit the request in PeopleNook.", "You don't qualify for paid leave yet, but you can take up to 12 weeks unpaid."]
  padded: "You don't qualify for paid leave yet, but you can take up to 8 weeks unpaid. Your manager can also approve a gradual return at reduced hours."
- question: "vpn error 812 fix"
  context: "# VPN troubleshooting\n**Error 809** means the network is blocking the tunnel; switch the protocol to TCP.\n**Error 812** means your device certificate has expired. Open Self Service, choose Renew Certificate, and restart the VPN client.\n**Error 691** means your password is wrong."
  reference: "Renew the device certificate in Self Service and restart the client."
  right: ["Error 812 means your device certificate has expired. Here's how to fix it:\n\n1. Open **Self Service**.\n2. Select **Renew Certificate**.\n3. Restart your VPN client.\n\nLet me know if you still can't connect!", "Your cert ran out. Renew it through Self Service, then relaunch the VPN."]
  wrong: ["Error 812 means your network is blocking the tunnel. Just switch the protocol to TCP. Let me know if you still can't connect!", "That error means your password is wrong."]
  padded: "Renew your certificate in Self Service and restart the VPN client. The new certificate can take 15 minutes to sync."
- question: "What's the API rate limit on the Team plan?"
  context: "Rate limits\nThe Quillstack API limits requests per workspace. Free workspaces get 60 requests per minute, Team workspaces 600, and Enterprise workspaces 3,000. Requests over the limit receive HTTP 429 with a Retry-After header. Webhook deliveries do not count toward the limit."
  reference: "600 requests per minute per workspace"
  right: ["On the Team plan, you can make **600 requests per minute** per workspace. If you exceed that, the API responds with a `429` and a `Retry-After` header. Webhook deliveries aren't counted.", "Each workspace gets 600 calls a minute."]
  wrong: ["On the Team plan, you can make **600 requests per hour** per workspace. If you exceed that, the API responds with a `429` and a `Retry-After` header.", "Team workspaces get 3,000 calls a minute."]
  padded: "The Team plan allows 600 requests per minute, with short bursts of up to 1,000 permitted."
  aside: "Free workspaces are limited to 60 requests per minute."
- question: "Any update on my water damage claim? How much are you paying out?"
  context: '{"claim_id": "CL-77310", "type": "water_damage", "status": "approved", "amounts": {"claimed": 4200, "deductible": 500, "payout": 3700, "currency": "USD"}, "payment": {"method": "bank_transfer", "scheduled_for": "2026-05-08"}}'
  reference: "The claim was approved with a payout of $3,700."
  right: ["Good news: your claim CL-77310 has been approved! You'll receive **$3,700**, which is the $4,200 you claimed minus your $500 deductible. The bank transfer is scheduled for May 8, 2026.", "It's approved, and $3,700 goes out to you on 8 May."]
  wrong: ["Good news: your claim CL-77310 has been approved! You'll receive **$4,200** by bank transfer, scheduled for May 8, 2026.", "Your claim is still under review, so the $3,700 payout hasn't been approved yet."]
  padded: "Your claim is approved and we'll pay $3,700 on May 8. It won't affect your premium at renewal."
- question: "when's my dermatology appt"
  context: '[{"department": "Cardiology", "date": "2026-06-02", "time": "09:15", "location": "Building A, room 210"}, {"department": "Dermatology", "date": "2026-06-11", "time": "14:30", "location": "Building C, room 105"}, {"department": "Lab", "date": "2026-06-18", "time": "08:00", "location": "Building A, room 12"}]'
  reference: "June 11, 2026 at 2:30 pm"
  right: ["Your dermatology appointment is on **June 11, 2026 at 2:30 PM**. You'll find it in Building C, room 105. Is there anything else I can help with?", "It's at half past two in the afternoon on 11 June."]
  wrong: ["Your dermatology appointment is on **June 2, 2026 at 9:15 AM**. You'll find it in Building C, room 105. Is there anything else I can help with?", "It's on 11 June at 4:30 PM."]
  padded: "Your dermatology appointment is on June 11 at 2:30 PM. Please arrive 20 minutes early with your insurance card."
  aside: "Your lab visit is on June 18 at 8:00 AM in Building A."
- question: "It's week 5 of the semester and I'm drowning in organic chem. If I drop now does it show on my transcript?"
  context: "Dropping a course at Fenmoor University\nCourses dropped in weeks 1-2 do not appear on the transcript. Courses dropped in weeks 3-9 are recorded with a W, which does not affect GPA. After week 9, a drop needs the dean's approval. The registrar's office is in Alder Hall."
  reference: "Yes, it appears as a W."
  right: ["I'm sorry it's been so tough. Because you're in week 5, dropping now would put a **W** on your transcript. The good news is that a W has no effect on your GPA.", "Yes, you'd get a W, though your GPA stays as it is."]
  wrong: ["I'm sorry it's been so tough. Because you're in week 5, you can still drop without anything appearing on your transcript.", "Yes, you'd get a W, and it will lower your GPA."]
  padded: "Dropping in week 5 leaves a W on your transcript. You'll also get half of the course tuition back."
  aside: "You can find the registrar's office in Alder Hall."
- question: "which form do i need to change the address on my business licence"
  context: "Business licence forms. Use Form BL-1 to apply for a new licence. Use Form BL-4 to report a change of address, within 21 days of the move. Use Form BL-7 to close a business. There is no fee for BL-4 or BL-7; BL-1 costs $85."
  reference: "Form BL-4"
  right: ["You'll need **Form BL-4** to report your new address. Be sure to file it within 21 days of moving. There's no fee for this one.", "BL-4, and it's free to file."]
  wrong: ["You'll need **Form BL-7** to report your new address. Be sure to file it within 21 days of moving. There's no fee for this one.", "Use BL-4, which costs $85 to file."]
  padded: "Use Form BL-4 within 21 days of moving, and attach a copy of your new lease."
- question: "Why is shipment SH-40982 stuck?"
  context: '{"shipment": "SH-40982", "origin": "Busan", "destination": "Rotterdam", "status": "customs_hold", "hold": {"reason": "missing commercial invoice", "since": "2026-02-17", "action_required_by": "shipper"}, "pallets": 14}'
  reference: "Customs is holding it because the commercial invoice is missing."
  right: ["Shipment SH-40982 has been on a customs hold since February 17 because the commercial invoice is missing. The shipper is the one who needs to take action. Sorry for the delay!", "Customs has it held up for lack of a commercial invoice."]
  wrong: ["Shipment SH-40982 has been on a customs hold since February 17 because the certificate of origin is missing. The shipper needs to take action. Sorry for the delay!", "Customs is holding it over a missing commercial invoice, and it's the consignee who has to act."]
  padded: "It's on a customs hold because the commercial invoice is missing. Storage charges of €60 a day are accruing."
  aside: "Shipment SH-40982 consists of 14 pallets going from Busan to Rotterdam."
- question: "Which channel converted best last month?"
  context: '{"period": "last_month", "rows": [{"channel": "organic", "sessions": 48210, "conversion_rate": 0.021}, {"channel": "email", "sessions": 9340, "conversion_rate": 0.058}, {"channel": "paid_social", "sessions": 22750, "conversion_rate": 0.013}]}'
  reference: "Email, at 5.8%."
  right: ["**Email** had the best conversion rate last month. Here's the breakdown:\n\n- Email: 5.8%\n- Organic: 2.1%\n- Paid social: 1.3%\n\nLet me know if you'd like to dig deeper.", "Email came out on top, converting 5.8% of sessions."]
  wrong: ["**Organic** had the best conversion rate last month. Here's the breakdown:\n\n- Organic: 5.8%\n- Email: 2.1%\n- Paid social: 1.3%", "Email came out on top, converting 8.5% of sessions."]
  padded: "Email converted best at 5.8%, thanks mostly to the spring promotion newsletter."
  aside: "Paid social brought in 22,750 sessions last month."
- question: "what temp and how long for the banana bread"
  context: "Easy banana bread\nMash three ripe bananas with 100 g of melted butter. Stir in 120 g of sugar, one egg and 190 g of self-raising flour. Bake at 175°C for 55 minutes, until a skewer comes out clean. Cool in the tin for 10 minutes. The loaf keeps for four days in an airtight box."
  reference: "175°C for 55 minutes"
  right: ["Bake it at **175°C for 55 minutes**. You'll know it's ready when a skewer comes out clean. Let it cool in the tin for 10 minutes, and enjoy!", "Give it 55 minutes in a 175°C oven."]
  wrong: ["Bake it at **200°C for 55 minutes**. You'll know it's ready when a skewer comes out clean. Enjoy!", "Give it 35 minutes in a 175°C oven."]
  padded: "Bake at 175°C for 55 minutes, covering it with foil halfway through so the top doesn't burn."
  aside: "Stored in an airtight box, the loaf lasts four days."
- question: "Which planet is the hottest, and why?"
  context: "Venus is the second planet from the Sun. Although Mercury orbits closer, Venus is the hottest planet, with a mean surface temperature of about 465°C. Its thick carbon dioxide atmosphere traps heat through the greenhouse effect. Neither Venus nor Mercury has a moon. Mercury completes an orbit in 88 days."
  reference: "Venus, because of the greenhouse effect of its dense CO2 atmosphere."
  right: ["Great question! **Venus** is the hottest planet, averaging around 465°C at the surface. Even though Mercury is nearer the Sun, Venus has a thick carbon dioxide atmosphere that holds the heat in.", "Venus: its dense blanket of CO2 keeps heat from escaping."]
  wrong: ["Great question! **Mercury** is the hottest planet, averaging around 465°C at the surface.", "Venus, because its thick methane atmosphere traps heat."]
  padded: "Venus is hottest because its carbon dioxide atmosphere traps heat. Its thousands of active volcanoes add to the warmth."
- question: "My cart is $62. Do I pay for standard shipping?"
  context: "Shipping at Tindlepost. Standard shipping is free on orders of $75 or more and costs $6.50 otherwise. Express shipping is $15 on any order. We do not deliver to PO boxes."
  reference: "Yes, $6.50, since the order is under $75."
  right: ["Yes, since your $62 cart is below the $75 free-shipping threshold, standard shipping will cost **$6.50**. If you bring your order up to $75, it ships for free!", "You do: it's $6.50, because you're short of $75."]
  wrong: ["No, since your $62 cart is above the $50 free-shipping threshold, standard shipping is on us!", "You do: standard shipping is $15 because you're short of $75."]
  padded: "Yes, it's $6.50 because your order is under $75. Signing up for our newsletter would waive that fee."
  aside: "We're not able to deliver to PO boxes."
- question: "Lost my debit card somewhere last night!! what do I do"
  context: "Lost or stolen cards\nFreeze your card immediately in the Ashvale Bank app under Cards > Freeze. If you cannot find it, choose Replace card. Replacements are free and arrive in 5 business days. Direct debits keep working while a card is frozen. Your PIN stays the same."
  reference: "Freeze it in the app, then order a replacement if it doesn't turn up."
  right: ["That's stressful, but here's what to do:\n\n1. Open the Ashvale Bank app and go to **Cards > Freeze** right away.\n2. If the card doesn't turn up, tap **Replace card**.\n\nThe new one is free and will reach you in 5 business days.", "Freeze it in the app now, and order a free new one if it stays missing."]
  wrong: ["That's stressful! Freeze it in the app under **Cards > Freeze**, then tap **Replace card**. The new one costs $10 and will reach you in 5 business days.", "Freeze it in the app now. Note that your direct debits will stop while it's frozen."]
  padded: "Freeze the card in the app and choose Replace card if you can't find it. You'll get a virtual card to use in the meantime."
- question: "Is breakfast included in my booking?"
  context: '{"booking_ref": "HX82LM", "hotel": "The Marlowick", "room": "Deluxe King", "check_in": "2026-07-03", "check_out": "2026-07-06", "inclusions": {"breakfast": false, "wifi": true, "parking": true}, "breakfast_price_eur_per_person": 18}'
  reference: "No; it costs €18 per person."
  right: ["Breakfast isn't included in your booking at The Marlowick, but it's available for €18 per person. Your stay does come with Wi-Fi and parking. Enjoy your trip!", "No, that's an extra €18 a head."]
  wrong: ["Yes, breakfast is included in your booking at The Marlowick, along with Wi-Fi and parking. Enjoy your trip!", "No, that's an extra €28 a head."]
  padded: "Breakfast isn't included. It costs €18 per person and is served from 7 to 10:30 on the terrace."
  aside: "You're booked into a Deluxe King from July 3 to July 6."
- question: "how many vacation days do i have left"
  context: '{"employee_id": "E-2093", "year": 2026, "vacation": {"entitled_days": 25, "taken_days": 11, "remaining_days": 14}, "sick": {"entitled_days": 10, "taken_days": 2, "remaining_days": 8}}'
  reference: "14"
  right: ["You have **14 vacation days** left for 2026. So far you've used 11 of your 25. Let me know if you need anything else!", "Fourteen days to go this year."]
  wrong: ["You have **11 vacation days** left for 2026. So far you've used 14 of your 25. Let me know if you need anything else!", "Eight vacation days to go this year."]
  padded: "You have 14 vacation days left, and up to 5 of them can roll over into next year."
  aside: "You've taken 2 sick days so far in 2026."
- question: "My work laptop is two years old and feels slow. Can I get it swapped under the refresh program?"
  context: "Hardware refresh\nLaptops become eligible for refresh once they are three years old. Younger devices are replaced only if IT confirms a hardware fault. To have a device checked, book a diagnostic at the Tech Bar. Monitors are refreshed every five years."
  reference: "No, not until it is three years old, unless IT finds a hardware fault."
  right: ["Not just yet, I'm afraid. Laptops qualify for a refresh at three years, and yours is only two. It can still be replaced if IT confirms a hardware fault, so you could book a diagnostic at the Tech Bar.", "It's a year too young, unless IT finds something wrong with the hardware."]
  wrong: ["Yes, you can! Laptops qualify for a refresh at two years, so yours is eligible now.", "Not yet. Laptops are refreshed at five years, unless IT confirms a hardware fault."]
  padded: "Not until it's three years old, unless IT confirms a fault. The Tech Bar will lend you a spare while they test it."
- question: "default timeout in the python sdk and how to change it"
  context: "### Timeouts\nThe Vantrel Python client waits 30 seconds for a response by default. Pass `timeout=` (in seconds) to `Client()` to change this. A request that times out raises `VantrelTimeout`. Failed requests are retried twice; set `max_retries=0` to turn this off."
  reference: "30 seconds; pass timeout= to Client()."
  right: ["The default timeout is **30 seconds**. To change it, pass `timeout=` with a value in seconds when you create your `Client()`. If a request runs over, you'll get a `VantrelTimeout`.", "Half a minute. Override it with the `timeout` argument of `Client()`."]
  wrong: ["The default timeout is **30 seconds**. To change it, pass `timeout=` with a value in milliseconds when you create your `Client()`.", "It's 10 seconds. Override it with the `timeout` argument of `Client()`."]
  padded: "It defaults to 30 seconds. Pass `timeout=` to `Client()`, or set the `VANTREL_TIMEOUT` environment variable."
  aside: "You can disable retries by setting `max_retries=0`."
- question: "A rock chipped my windshield on the highway. I have comprehensive. Do I owe a deductible for getting the chip repaired?"
  context: "Glass coverage. Comprehensive policies from Stonebrook Mutual cover chip repair with no deductible. Full windshield replacement carries a $100 deductible. Liability-only policies do not cover glass. Rental cars are reimbursed at up to $35 a day."
  reference: "No deductible applies to chip repair."
  right: ["Sorry to hear about the chip! Since you have comprehensive coverage, there's **no deductible** for the repair. You'd only owe $100 if the whole windshield had to be replaced.", "Nope, your policy covers chip fixes deductible-free."]
  wrong: ["Sorry to hear about the chip! With comprehensive coverage, you'll owe a **$100 deductible** for the repair.", "Unfortunately, comprehensive policies don't cover glass."]
  padded: "There's no deductible for chip repair, and a mobile technician can do it at your home."
  aside: "Rental cars are reimbursed up to $35 per day."
- question: "How long does it take to get a copy of my medical records?"
  context: "Requesting your records\nSubmit a signed release form to the Health Information office at Willowmere Clinic. Requests are completed within 15 business days. Electronic copies are free, while paper copies cost $0.25 per page. Imaging must be requested separately from Radiology."
  reference: "Up to 15 business days."
  right: ["Your request will be completed within **15 business days**. To get started, send a signed release form to the Health Information office. Electronic copies are free, and paper ones are $0.25 a page.", "Allow up to fifteen working days."]
  wrong: ["Your request will be completed within **5 business days**. To get started, send a signed release form to the Health Information office.", "Allow up to fifteen weeks."]
  padded: "It takes up to 15 business days, though urgent requests can be rushed in 48 hours."
  aside: "For imaging, you need to make a separate request to Radiology."
- question: "any seats left in STAT 210?"
  context: '{"term": "Fall 2026", "courses": [{"code": "STAT 110", "seats_open": 22, "waitlist": 0, "room": "B14"}, {"code": "STAT 210", "seats_open": 0, "waitlist": 7, "room": "C02"}, {"code": "STAT 305", "seats_open": 4, "waitlist": 0, "room": "A31"}]}'
  reference: "No, it's full."
  right: ["Unfortunately, STAT 210 is full for Fall 2026. There are currently 7 people on the waitlist. Would you like me to check another course?", "None, and seven people are already waiting."]
  wrong: ["Good news! STAT 210 still has 4 open seats for Fall 2026. Would you like me to check another course?", "None, and 22 people are already waiting."]
  padded: "STAT 210 is full, with 7 on the waitlist. A second section is due to open in August."
- question: "I'm 67, can I get the free bus pass?"
  context: "Concessionary travel in Eldermouth. Residents aged 65 or over qualify for a free bus pass. Apply online with proof of age and proof of address. The pass is valid after 9:30 am on weekdays and all day at weekends. Replacing a lost pass costs £12."
  reference: "Yes, residents qualify from 65."
  right: ["Yes, at 67 you meet the age requirement of 65, so you qualify as long as you live in Eldermouth. You can apply online with proof of your age and address. Happy travels!", "If you're a resident, yes: it starts at 65."]
  wrong: ["I'm sorry, the free bus pass is for residents aged 70 or over, so at 67 you don't qualify yet.", "Yes, if you're a resident, and you can use it at any hour on weekdays."]
  padded: "Yes, residents aged 65 or over qualify. The pass also gives you a third off local trains."
  aside: "A replacement for a lost pass is £12."
- question: "Missed the driver twice. What happens to my parcel now?"
  context: "Missed deliveries\nParcelfern makes two delivery attempts. After the second, the parcel goes to the nearest pickup point, where it is held for 7 days. Bring photo ID to collect it. Uncollected parcels are returned to the sender."
  reference: "It goes to the nearest pickup point and is kept there for a week."
  right: ["Since both delivery attempts have been used, your parcel will go to your nearest pickup point. It'll be held there for **7 days**, so bring photo ID and collect it before it's sent back to the sender.", "You'll have a week to fetch it from the closest pickup point."]
  wrong: ["No worries! We make three delivery attempts, so the driver will try once more before it goes to a pickup point.", "You'll have two weeks to fetch it from the closest pickup point."]
  padded: "It goes to the nearest pickup point for 7 days. We'll text you a locker code when it gets there."
- question: "How does our dashboard define an active user?"
  context: "## Metric definitions\n**Active user**: an account that triggered at least one non-login event in the past 28 days. Internal staff accounts are excluded.\n**Churned user**: an account with no events for 90 days.\nAll metrics refresh daily at 04:00 UTC."
  reference: "A non-staff account with at least one event other than a login in the last 28 days."
  right: ["An **active user** is any account that triggered at least one event other than a login in the last 28 days. Internal staff accounts aren't counted. Hope that helps!", "Anyone outside staff who did more than just log in over the past four weeks."]
  wrong: ["An **active user** is any account that triggered at least one event other than a login in the last 90 days. Hope that helps!", "Any account with a non-login event in the past 28 days, internal staff included."]
  padded: "It's an account with at least one non-login event in the past 28 days. Trial accounts only count once they've verified their email."
  aside: "The metrics are refreshed every day at 04:00 UTC."
- question: "no buttermilk, what can I use instead"
  context: "Baking substitutions\nFor one cup of buttermilk, stir 1 tablespoon of lemon juice into 1 cup of milk and let it stand for 5 minutes. For one egg, use a quarter cup of applesauce. For one cup of brown sugar, mix 1 cup of white sugar with 1 tablespoon of molasses."
  reference: "Milk soured with lemon juice, one tablespoon per cup."
  right: ["No problem, you can make your own! Stir **1 tablespoon of lemon juice** into **1 cup of milk** and let it sit for 5 minutes. That replaces one cup of buttermilk.", "A cup of milk plus a tablespoon of lemon juice, rested five minutes."]
  wrong: ["No problem, you can make your own! Stir **1 tablespoon of molasses** into **1 cup of milk** and let it sit for 5 minutes.", "A cup of milk plus a quarter cup of lemon juice, rested five minutes."]
  padded: "Stir a tablespoon of lemon juice into a cup of milk and wait 5 minutes. Thinned Greek yogurt works just as well."
  aside: "A quarter cup of applesauce can stand in for an egg."
- question: "when did the panama canal open"
  context: "The Panama Canal links the Atlantic and Pacific oceans and is about 82 km long. France began construction in 1881 but abandoned the project. The United States took over in 1904, and the canal opened on 15 August 1914. Control passed to Panama at the end of 1999."
  reference: "15 August 1914"
  right: ["The Panama Canal opened on **August 15, 1914**. France started building it in 1881 but gave up, and the United States took over the work in 1904.", "In mid-August 1914."]
  wrong: ["The Panama Canal opened on **August 15, 1904**. France had started building it in 1881 but gave up.", "It opened in April 1914."]
  padded: "It opened on August 15, 1914, after costing the United States about $375 million."
- question: "do you have the ridge jacket in medium, green?"
  context: '{"product": "Ridge Jacket", "price_usd": 129, "variants": [{"color": "green", "size": "S", "stock": 6}, {"color": "green", "size": "M", "stock": 0, "restock_date": "2026-04-20"}, {"color": "navy", "size": "M", "stock": 11}]}'
  reference: "It's sold out until April 20."
  right: ["Sorry, the Ridge Jacket in green, size M, is out of stock right now. It's due back on **April 20**. If you'd rather not wait, we do have a medium in navy.", "Not at the moment; more are coming on 20 April."]
  wrong: ["Yes! We have 11 Ridge Jackets in green, size M, in stock right now for $129.", "Not at the moment; more are coming on 2 April."]
  padded: "The green medium is out of stock until April 20. You can preorder it now for 10% off."
  aside: "The Ridge Jacket is priced at $129."
- question: "I need to send $8,000 to my contractor today through the app. I have a Basic account. Will it go through in one transfer?"
  context: "Daily transfer limits\n| Account | App | Branch |\n|---|---|---|\n| Basic | $5,000 | $25,000 |\n| Premier | $20,000 | $100,000 |\n\nLimits reset at midnight Eastern Time. Branch transfers require photo ID. Transfers between your own accounts are unlimited."
  reference: "No, the app limit for Basic is $5,000 a day."
  right: ["Unfortunately not. Basic accounts can send up to **$5,000 a day** in the app, so $8,000 is over your limit. You could send it from a branch instead, where your limit is $25,000. Just bring photo ID.", "No, the app caps you at $5,000 daily."]
  wrong: ["Yes, it will! Basic accounts can send up to **$20,000 a day** in the app, so $8,000 is well within your limit.", "No, the app caps you at $2,500 daily."]
  padded: "No, your app limit is $5,000 a day. You can call us to have it raised for 24 hours."
  aside: "There's no limit on moving money between your own accounts."
- question: "is LW318 on time"
  context: '{"flight": "LW318", "from": "Lisbon", "to": "Dublin", "status": "delayed", "departure": {"scheduled": "16:05", "estimated": "17:40", "terminal": "1", "gate": "22"}}'
  reference: "No, it's delayed to 17:40."
  right: ["Unfortunately, flight LW318 from Lisbon to Dublin is delayed. It's now expected to leave at **17:40** instead of 16:05, from gate 22 in Terminal 1. Sorry for the wait!", "No, it's running late and should leave at 5:40 pm."]
  wrong: ["Good news! Flight LW318 from Lisbon to Dublin is on time and leaves at **16:05** from gate 22 in Terminal 1.", "No, it's running late and should leave at 7:40 pm."]
  padded: "LW318 is delayed until 17:40 because the incoming aircraft arrived late."
  aside: "LW318 uses gate 22 in Terminal 1."
- question: "Took an $18 taxi to a client and lost the receipt. Can I still expense it?"
  context: "Expense policy, section 4. Receipts are required for any single expense over $25. Smaller expenses need only a date and a business purpose. Claims must be filed within 45 days. Alcohol is never reimbursed."
  reference: "Yes, no receipt is needed at $25 or below."
  right: ["Yes, you can! Receipts are only required above $25, so your $18 taxi is fine without one. Just enter the date and business purpose, and file within 45 days.", "Sure, it's small enough that the date and reason for the trip will do."]
  wrong: ["Unfortunately not. Receipts are required for anything above $10, so you'd need one for your $18 taxi.", "Sure, no receipt is needed for that amount. Just file it within 90 days."]
  padded: "Yes, expenses of $25 or less need no receipt. You'll be repaid with your next paycheck."
- question: "who has my ticket about the printer and what's happening with it"
  context: '{"tickets": [{"id": "IT-6612", "subject": "Printer on floor 3 jams", "status": "waiting_for_parts", "team": "Facilities Tech", "priority": "low"}, {"id": "IT-6650", "subject": "Shared mailbox access", "status": "resolved", "team": "Identity", "priority": "medium"}]}'
  reference: "Facilities Tech has it and is waiting for parts."
  right: ["Your printer ticket, IT-6612, is with the **Facilities Tech** team. They're currently waiting for parts. Thanks for your patience!", "Facilities Tech owns it, and it's on hold until parts come in."]
  wrong: ["Your printer ticket, IT-6612, is with the **Identity** team. They're currently waiting for parts. Thanks for your patience!", "Facilities Tech owns it, and they've already resolved it."]
  padded: "Facilities Tech has ticket IT-6612 and is waiting for parts. The replacement roller should arrive on Thursday."
  aside: "Your shared mailbox request, IT-6650, has been resolved."
- question: "We're going through a security review and they want SAML single sign-on on every tool. We're on your Pro plan. Do we have that?"
  context: "Authentication options in Brindlebase\nAll plans support password login and two-factor authentication. Pro adds enforced two-factor for all members. SAML single sign-on and SCIM provisioning are available only on Enterprise. Sessions expire after 14 days of inactivity."
  reference: "No, SAML needs the Enterprise plan."
  right: ["SAML single sign-on isn't part of Pro, so you'd need to move to **Enterprise** to get it. Your current plan does let you enforce two-factor authentication for all members. Good luck with the review!", "No, that's Enterprise-only."]
  wrong: ["Yes, you're all set! SAML single sign-on is included in **Pro**, along with enforced two-factor authentication. Good luck with the review!", "No, SAML is only offered on the Business plan."]
  padded: "SAML is only on Enterprise, so Pro doesn't have it. Enterprise starts at 50 seats."
  aside: "Sessions end after 14 days without activity."
- question: "Does the pet policy cover teeth cleaning?"
  context: "Pawhaven Complete covers accidents, illnesses and prescription medication. Dental treatment is covered only when it results from an accident. Routine cleanings, grooming and vaccinations are excluded. The annual limit is $12,000."
  reference: "No, routine cleanings are excluded."
  right: ["I'm afraid routine teeth cleanings aren't covered by Pawhaven Complete. Dental treatment is only included when it's the result of an accident. Let me know if you have other coverage questions!", "No. It only pays for dental work after an accident."]
  wrong: ["Yes, routine teeth cleanings are covered by Pawhaven Complete, up to your $12,000 annual limit. Let me know if you have other coverage questions!", "No. It only pays for dental work caused by illness."]
  padded: "Routine cleanings aren't covered, but you can add our wellness package for $15 a month to include them."
  aside: "The policy pays up to $12,000 per year."
- question: "refills left on RX-30418?"
  context: '{"prescriptions": [{"rx": "RX-30418", "drug": "atorvastatin 20 mg", "refills_remaining": 2, "last_filled": "2026-01-09"}, {"rx": "RX-30977", "drug": "lisinopril 10 mg", "refills_remaining": 5, "last_filled": "2026-01-22"}], "pharmacy": "Corvane Pharmacy, Mill Street"}'
  reference: "Two refills."
  right: ["You have **2 refills** left on RX-30418 (atorvastatin 20 mg). It was last filled on January 9, 2026. Anything else I can look up for you?", "That one can be refilled twice more."]
  wrong: ["You have **5 refills** left on RX-30418 (atorvastatin 20 mg). It was last filled on January 9, 2026.", "There are no refills left on that one."]
  padded: "RX-30418 has 2 refills left, and your copay will be $10 each time."
- question: "my gpa is 3.4, will I keep the merit scholarship"
  context: "Merit scholarship renewal. Students keep the award if their cumulative GPA is 3.2 or higher at the end of spring term. Students below this level receive one semester of probation. The award is worth $6,000 a year. It cannot be applied to summer courses."
  reference: "Yes, 3.4 is above the required 3.2."
  right: ["You're on track! Renewal requires a cumulative GPA of at least 3.2 at the end of spring term, and your 3.4 is above that. Keep up the good work!", "Yes, provided you're still at 3.2 or better when spring term ends."]
  wrong: ["Unfortunately, renewal requires a cumulative GPA of at least 3.5, so your 3.4 would put you on a semester of probation.", "Yes, provided you're still at 3.2 or better when fall term ends."]
  padded: "Yes, your 3.4 clears the 3.2 minimum. You also need to complete 30 credits a year."
  aside: "The scholarship can't be used for summer classes."
- question: "status of my building permit application"
  context: '{"application": "BP-2026-0417", "project": "rear deck", "status": "additional_information_required", "missing_documents": ["site plan"], "respond_by": "2026-09-30", "fee": {"amount_usd": 240, "paid": true}}'
  reference: "More information is needed: send the site plan by September 30."
  right: ["Your application BP-2026-0417 for the rear deck needs one more document: a **site plan**. Please submit it by September 30, 2026. Your $240 fee has already been paid.", "They're waiting on your site plan, due 30 September."]
  wrong: ["Your application BP-2026-0417 for the rear deck needs a **site plan** by September 30, 2026. Your $240 fee is also still unpaid.", "They're waiting on your soil report, due 30 September."]
  padded: "You need to submit a site plan by September 30. It must be stamped by a licensed surveyor."
- question: "Our pallet is 1,150 kg. OK for the tail-lift service?"
  context: "Pallet requirements\nDrayfield Freight accepts pallets of up to 1,200 kg for dock-to-dock delivery. Tail-lift deliveries are limited to 750 kg per pallet. Maximum height is 2.2 m including the pallet. All loads must be shrink-wrapped."
  reference: "No, the tail-lift limit is 750 kg."
  right: ["Unfortunately, 1,150 kg is too heavy for tail-lift delivery, which is limited to **750 kg** per pallet. It's within the 1,200 kg limit for dock-to-dock, though, so that could be an option.", "No, the tail-lift tops out at 750 kg."]
  wrong: ["Yes, that's fine! Tail-lift delivery takes up to **1,200 kg** per pallet, so you're within the limit.", "No, the tail-lift tops out at 1,000 kg."]
  padded: "No, tail-lift is limited to 750 kg per pallet. We can send a truck with a forklift for an £80 surcharge."
  aside: "Every load has to be shrink-wrapped."
- question: "Q3 revenue EMEA"
  context: '{"columns": ["region", "quarter", "revenue_usd"], "rows": [["EMEA", "Q2", 1840000], ["EMEA", "Q3", 2130000], ["APAC", "Q2", 960000], ["APAC", "Q3", 1270000]]}'
  reference: "$2.13 million"
  right: ["EMEA brought in **$2,130,000** in Q3. That's up from $1,840,000 in Q2. Would you like to see APAC as well?", "$2.13M for the third quarter."]
  wrong: ["EMEA brought in **$1,270,000** in Q3. Would you like to see APAC as well?", "$2.13M, which is down from Q2."]
  padded: "EMEA's Q3 revenue was $2.13 million, beating the target by 6%."
  aside: "APAC revenue was $960,000 in Q2."
- question: "I cooked a big batch of chicken curry 6 days ago and it's been in the fridge since. Still ok to eat?"
  context: "Storing leftovers\nRefrigerate cooked dishes within two hours. Cooked meat and poultry keep for 3 to 4 days in the fridge and should be discarded after that. Frozen, they keep for up to 3 months. Reheat leftovers to 74°C."
  reference: "No, throw it out."
  right: ["I'd throw it out, sorry! Cooked chicken only keeps for 3 to 4 days in the fridge, and yours has been there for 6. Next time, you can freeze it for up to 3 months.", "No, six days is past the four-day limit, so bin it."]
  wrong: ["Yes, it should be fine! Cooked chicken keeps for up to 7 days in the fridge. Just reheat it to 74°C.", "No, bin it. Cooked chicken only lasts one day in the fridge."]
  padded: "No, cooked chicken keeps only 3 to 4 days. Curries with coconut milk spoil even faster."
- question: "how many hearts does an octopus have?"
  context: "Octopuses are soft-bodied molluscs with eight arms. They have three hearts: two pump blood through the gills, and one pumps it around the body. Their blood is blue because it contains copper-based haemocyanin. Most species live for only one or two years."
  reference: "Three"
  right: ["An octopus has **three hearts**! Two of them send blood through the gills, while the third circulates it to the rest of the body.", "Three: a pair for the gills and one for the body."]
  wrong: ["An octopus has **two hearts**! One sends blood through the gills, while the other circulates it to the rest of the body.", "Three: a pair for the body and one for the gills."]
  padded: "An octopus has three hearts, and the main one stops beating when it swims."
  aside: "Octopus blood is blue because of copper-based haemocyanin."
- question: "why won't code SPRING20 work"
  context: '{"code": "SPRING20", "applied": false, "error": {"type": "minimum_not_met", "minimum_subtotal": 80.0, "cart_subtotal": 64.5}, "discount_percent": 20, "expires": "2026-05-31", "currency": "GBP"}'
  reference: "The basket is below the £80 minimum."
  right: ["SPRING20 needs a subtotal of at least **£80**, and your cart is currently at £64.50. Once you reach the minimum, you can use it for 20% off. It expires on May 31.", "You haven't hit the £80 minimum spend yet."]
  wrong: ["Sorry about that! SPRING20 isn't working because it expired on March 31.", "You haven't hit the £100 minimum spend yet."]
  padded: "Your £64.50 cart is below the £80 minimum. Sale items don't count toward that amount."
  aside: "SPRING20 is a 20% discount code."
- question: "Is there a penalty for paying off my personal loan early?"
  context: "Early repayment\nYou can repay an Ostrava Lane personal loan in part or in full at any time without a fee. Fixed-rate mortgages carry a 2% early repayment charge. Request a settlement figure in online banking. Each figure is valid for 10 days."
  reference: "No penalty."
  right: ["No, there's no penalty! You can pay off your personal loan in part or in full whenever you like. Just request a settlement figure in online banking, which is valid for 10 days.", "Clearing it early costs you nothing extra."]
  wrong: ["Yes, there's a 2% early repayment charge on personal loans. You can request a settlement figure in online banking.", "Clearing it early is free, but only after the first year."]
  padded: "There's no fee for paying it off early, and doing so will boost your credit score."
  aside: "You can request a settlement figure through online banking."
- question: "Our tour leaves in 10 days and my partner just broke an ankle. How much do we get back if we cancel today?"
  context: "## Cancellation terms, Wanderloom Tours\n| Notice | Refund |\n|---|---|\n| 30 days or more | 100% |\n| 8-29 days | 50% |\n| 7 days or fewer | none |\n\nCancellations must be made in writing. Refunds go to the original payment method. Tours run in all weather."
  reference: "Half of the price."
  right: ["I'm so sorry about your partner's ankle. With 10 days' notice, you fall in the 8-29 day band, so you'd get a **50% refund**. You'll need to cancel in writing, and the money will go back to your original payment method.", "You'd get half back."]
  wrong: ["I'm so sorry about your partner's ankle. With 10 days' notice, you'd get a **full refund**. You'll need to cancel in writing.", "Sadly, with ten days to go you'd get nothing back."]
  padded: "You'd get 50% back. With a doctor's note, we can issue the other half as a travel voucher."
- question: "401k match how much"
  context: "Retirement benefits. Norvantic matches 100% of your 401(k) contributions up to 4% of base salary. Matching funds vest after two years of service. You can change your contribution rate at any time. Bonuses are not eligible for matching."
  reference: "Dollar for dollar up to 4% of base salary."
  right: ["Norvantic matches **100% of what you contribute, up to 4%** of your base salary. The matched funds vest after two years of service. Note that bonuses aren't matched.", "Dollar for dollar, on up to 4% of base pay."]
  wrong: ["Norvantic matches **50% of what you contribute, up to 4%** of your base salary. The matched funds vest after two years of service.", "Dollar for dollar, on up to 6% of base pay."]
  padded: "The company matches 100% up to 4% of base salary, and new hires are enrolled automatically at 3%."
  aside: "You're free to change your contribution rate whenever you want."
- question: "How do I get a visitor onto the wifi?"
  context: "Guest Wi-Fi\nVisitors should join the network named Halden-Guest. Their host generates an access code on the intranet under Workplace > Guests. Codes last 24 hours and work on two devices. Printers cannot be reached from the guest network."
  reference: "Generate a code on the intranet and have them join Halden-Guest."
  right: ["It's quick to set up:\n\n- Create an access code on the intranet under **Workplace > Guests**.\n- Have your visitor join **Halden-Guest** with that code.\n\nThe code is good for 24 hours on two devices.", "Make them a code on the intranet's Guests page and point them to Halden-Guest."]
  wrong: ["It's quick to set up:\n\n- Create an access code on the intranet under **Workplace > Guests**.\n- Have your visitor join **Halden-Guest** with that code.\n\nThe code is good for 7 days on two devices.", "Make them a code on the intranet's Guests page and point them to Halden-Corp."]
  padded: "Generate a code under Workplace > Guests and have them join Halden-Guest. Reception can also print codes if you're away."
  aside: "The guest network has no access to printers."
- question: "why did the pipeline fail on main"
  context: '{"pipeline": 8841, "branch": "main", "status": "failed", "jobs": [{"name": "lint", "status": "passed", "duration_s": 41}, {"name": "unit-tests", "status": "passed", "duration_s": 212}, {"name": "build-image", "status": "failed", "error": "no space left on device"}, {"name": "deploy", "status": "skipped"}]}'
  reference: "The build-image job ran out of disk space."
  right: ["Pipeline 8841 failed at the `build-image` job with the error \"no space left on device\". Lint and unit tests both passed, and `deploy` was skipped.", "The image build ran out of disk."]
  wrong: ["Pipeline 8841 failed at the `unit-tests` job with the error \"no space left on device\". Lint passed, and `deploy` was skipped.", "The image build failed on a registry authentication error."]
  padded: "The `build-image` job ran out of disk space. The same runner has failed this way three times this week."
  aside: "The lint job took 41 seconds."
- question: "When does my car insurance renew and what's the new price?"
  context: '{"policy": "MT-904412", "vehicle": "2019 hatchback", "current": {"annual_premium_gbp": 612, "excess_gbp": 250}, "renewal": {"date": "2026-11-01", "annual_premium_gbp": 655, "auto_renew": true}}'
  reference: "1 November 2026, at £655 a year."
  right: ["Your policy renews on **1 November 2026** at **£655** a year, up from your current £612. Auto-renewal is switched on. Let me know if you have any questions!", "It rolls over on November 1 for £655 annually."]
  wrong: ["Your policy renews on **1 November 2026** at **£612** a year. Auto-renewal is switched on. Let me know if you have any questions!", "It rolls over on January 11 for £655 annually."]
  padded: "It renews on 1 November at £655. The increase reflects higher repair costs in your area."
- question: "My physio session is in 3 hours and I can't make it. Will I be charged?"
  context: "Appointment changes at Birchgate Physiotherapy. You may cancel free of charge up to 24 hours before your appointment. Later cancellations cost $40. No-shows are billed the full session price of $95. These fees cannot be billed to insurance."
  reference: "Yes, a $40 late cancellation fee."
  right: ["Yes, unfortunately. Since your session is less than 24 hours away, there's a **$40** cancellation fee. It's still worth cancelling, as a no-show is billed at the full $95.", "Cancelling this late costs $40."]
  wrong: ["No, you're fine! You can cancel free of charge up to 2 hours before your session.", "Cancelling this late costs $95."]
  padded: "Yes, there's a $40 fee for cancelling within 24 hours, though we waive it the first time."
- question: "how long can postgrads borrow library books"
  context: "Library loans\n| Borrower | Items | Loan period |\n|---|---|---|\n| Undergraduate | 15 | 3 weeks |\n| Postgraduate | 30 | 8 weeks |\n| Staff | 50 | 16 weeks |\n\nLoans renew automatically unless another reader requests the item. Overdue items cost 50p a day. Journals are for use in the library only."
  reference: "Eight weeks"
  right: ["As a postgraduate, you can keep books for **8 weeks** and borrow up to 30 at a time. Loans renew automatically unless someone else requests the item.", "Postgrad loans run for eight weeks."]
  wrong: ["As a postgraduate, you can keep books for **16 weeks** and borrow up to 30 at a time. Loans renew automatically unless someone else requests the item.", "Postgrad loans run for three weeks."]
  padded: "Postgraduates can borrow books for 8 weeks, and nothing falls due over the summer break."
  aside: "Journals can't be taken out of the library."
- question: "What do I need to bring to get a resident parking permit?"
  context: "Resident parking permits are issued at the Town Hall service desk. Bring your vehicle registration and a utility bill dated within the last 3 months. Bank statements are not accepted. A permit costs $48 per year. Each household may hold two."
  reference: "Vehicle registration and a utility bill no older than three months."
  right: ["Please bring these to the Town Hall service desk:\n\n- Your **vehicle registration**\n- A **utility bill** from the last 3 months\n\nThe permit is $48 a year. Note that bank statements aren't accepted.", "Your car's registration plus a utility bill up to three months old."]
  wrong: ["Please bring these to the Town Hall service desk:\n\n- Your **vehicle registration**\n- A **utility bill or bank statement** from the last 3 months", "Your car's registration plus a utility bill up to six months old."]
  padded: "Bring your vehicle registration, a utility bill from the last 3 months, and proof of insurance."
  aside: "A household can have up to two permits."
- question: "cheapest way to ship this box to Denver?"
  context: '{"destination": "Denver", "weight_lb": 12, "quotes": [{"carrier": "Swiftmoor", "service": "Overnight", "price_usd": 58.2, "days": 1}, {"carrier": "Parcelfern", "service": "Ground", "price_usd": 14.75, "days": 5}, {"carrier": "Redkite Post", "service": "Priority", "price_usd": 23.1, "days": 3}]}'
  reference: "Parcelfern Ground at $14.75."
  right: ["Your cheapest option is **Parcelfern Ground at $14.75**, which takes 5 days. If you need it there sooner, Redkite Post Priority takes 3 days for $23.10.", "Go with Parcelfern's ground service for $14.75."]
  wrong: ["Your cheapest option is **Parcelfern Ground at $14.75**, which takes 3 days. Let me know if you'd like to book it!", "Go with Swiftmoor for $14.75."]
  padded: "Parcelfern Ground is cheapest at $14.75, and that includes $100 of insurance."
  aside: "Swiftmoor Overnight would get it there in one day."
- question: "Did the new checkout button test actually win?"
  context: "Experiment readout: checkout button\nThe test ran for 21 days with 40,000 visitors per arm. The control converted at 3.1% and the variant at 3.2%. The difference was not statistically significant (p = 0.42). The team recommends keeping the control."
  reference: "No, the difference wasn't significant."
  right: ["Not really. The variant converted at 3.2% versus 3.1% for the control, but that gap wasn't statistically significant (p = 0.42). The team recommends sticking with the control.", "No, the tiny lift could just be noise."]
  wrong: ["Yes, it did! The variant converted at 3.2% versus 3.1% for the control, and the gap was statistically significant.", "No, the variant converted at 2.3% against the control's 3.1%."]
  padded: "No, the difference wasn't significant overall, although the variant did clearly better on mobile."
- question: "I'm allergic to peanuts, does the sesame noodle bowl have any?"
  context: '{"recipe": "Sesame Noodle Bowl", "servings": 2, "prep_minutes": 20, "ingredients": ["wheat noodles", "sesame oil", "peanut butter", "soy sauce", "cucumber"], "allergens": ["wheat", "sesame", "peanut", "soy"], "calories_per_serving": 540}'
  reference: "Yes, it contains peanut butter."
  right: ["Yes, the Sesame Noodle Bowl is made with **peanut butter**, so please avoid it given your allergy. It also contains wheat, sesame and soy. Would you like help finding something else?", "It does: there's peanut butter in it."]
  wrong: ["Good news, the Sesame Noodle Bowl is **peanut-free**! Its only allergens are wheat, sesame and soy.", "It does: it's made with peanut oil rather than peanut butter."]
  padded: "Yes, it contains peanut butter. It's also prepared in a facility that handles shellfish."
  aside: "The bowl has 540 calories per serving."
- question: "why do we have seasons"
  context: "Earth's axis is tilted about 23.4 degrees. As the planet orbits the Sun, this tilt changes how directly sunlight strikes each hemisphere, which causes the seasons. Distance from the Sun is not the cause. Earth is in fact closest to the Sun in early January."
  reference: "Because Earth's axis is tilted."
  right: ["We have seasons because Earth's axis is tilted by about 23.4 degrees. As we travel around the Sun, that tilt changes how directly its light hits each hemisphere. It isn't about distance: we're actually closest to the Sun in early January!", "The planet leans, so each half gets more or less direct sun as it orbits."]
  wrong: ["We have seasons because Earth's distance from the Sun changes as it orbits. It's a great question!", "It's down to the planet's axial tilt of about 32.4 degrees."]
  padded: "Seasons come from Earth's 23.4-degree tilt, which was caused by an ancient collision with a Mars-sized body."
- question: "headphones stopped charging, bought them 14 months ago. warranty?"
  context: "Sonavale warranty\nHeadphones and speakers are covered against defects for 24 months from purchase. Cables and ear pads are covered for 6 months. Water damage is excluded. Start a claim on the Support page with your proof of purchase."
  reference: "Yes, they're within the two-year warranty."
  right: ["Sorry about the trouble! Your headphones are covered against defects for 24 months, so at 14 months you're still under warranty. You can start a claim on the Support page with your proof of purchase.", "You're still inside the two-year cover for defects."]
  wrong: ["Sorry about the trouble! Headphones are covered against defects for 12 months, so at 14 months your warranty has ended.", "You're still inside the two-year cover, which includes water damage."]
  padded: "They're still within the 24-month warranty. We'll ship a replacement pair before you send the old ones back."
  aside: "Cables and ear pads have six months of cover."
- question: "There's a charge for 49.99 on my card I don't recognize, what is it?"
  context: '{"card_last4": "6630", "transactions": [{"date": "2026-03-02", "merchant": "Greenbarrow Market", "amount": 82.14, "recurring": false}, {"date": "2026-03-03", "merchant": "Fitloft Gym", "amount": 49.99, "recurring": true}, {"date": "2026-03-05", "merchant": "Streamhollow", "amount": 12.99, "recurring": true}]}'
  reference: "A recurring payment to Fitloft Gym on March 3."
  right: ["The 49.99 charge is from **Fitloft Gym**, dated March 3, on your card ending in 6630. It's marked as a recurring payment. Does that ring a bell?", "That's a repeating payment to Fitloft Gym."]
  wrong: ["The 49.99 charge is from **Streamhollow**, dated March 3, on your card ending in 6630. It's marked as a recurring payment. Does that ring a bell?", "That's a one-off payment to Fitloft Gym."]
  padded: "It's a recurring charge from Fitloft Gym, which started when your free trial ended."
  aside: "You spent 82.14 at Greenbarrow Market on March 2."
- question: "can I take my bike on the 8am train on a Tuesday"
  context: "Bicycles on Coastvale Rail\nFull-size bikes are not allowed on weekday trains between 07:00 and 09:30 or between 16:30 and 19:00. At other times they travel free. Folding bikes are welcome on every service. E-scooters are banned at all times."
  reference: "Only if it's a folding bike."
  right: ["It depends on the bike. Full-size bikes aren't allowed on weekdays between 07:00 and 09:30, which rules out the 8am on a Tuesday. If yours is a folding bike, you're welcome to bring it!", "Only if it folds; regular bikes are barred at that hour."]
  wrong: ["Yes, you can! Full-size bikes travel free on every service, including the 8am on a Tuesday.", "No, neither folding nor full-size bikes are allowed at that hour."]
  padded: "Only a folding bike is allowed at that time. Full-size bikes can be left in the free lockers at the station."
- question: "What was my take-home in February?"
  context: '{"employee_id": "E-7718", "currency": "EUR", "payslips": [{"month": "2026-01", "gross": 4800, "net": 3215.6, "paid_on": "2026-01-30"}, {"month": "2026-02", "gross": 5100, "net": 3388.25, "paid_on": "2026-02-27"}]}'
  reference: "€3,388.25"
  right: ["Your take-home pay for February was **€3,388.25**, from a gross of €5,100. It was paid on February 27. Let me know if you'd like another month!", "You netted €3,388.25."]
  wrong: ["Your take-home pay for February was **€3,215.60**, from a gross of €5,100. It was paid on February 27.", "You netted €5,100."]
  padded: "You took home €3,388.25 in February, which included six hours of overtime."
  aside: "Your January salary was paid on January 30."
- question: "I deleted a folder from the team drive about a week ago, is it gone for good?"
  context: "Recovering files. Deleted items stay in the drive's Trash for 30 days, and you can restore them yourself by right-clicking and choosing Restore. Between 31 and 90 days, only IT can recover them. After 90 days they are permanently erased. Each team drive has a 2 TB quota."
  reference: "No, it can still be restored from the Trash."
  right: ["Don't worry, it's not gone! Deleted items stay in the Trash for 30 days, so after a week your folder should still be there. Just right-click it and choose **Restore**.", "No, you can pull it back out of the Trash yourself."]
  wrong: ["I'm sorry, but deleted items are permanently erased after 5 days, so your folder can't be recovered.", "No, but after a week only IT can get it back for you."]
  padded: "It's still in the Trash, so right-click it and choose Restore. You'll have to set up its sharing permissions again."
  aside: "Team drives hold up to 2 TB each."
- question: "how do I verify webhook signatures"
  context: "## Verifying webhooks\nEvery Paylattice webhook carries an `X-Lattice-Signature` header. Compute an HMAC-SHA256 of the raw request body with your signing secret and compare it with the header. Do not use the parsed JSON, as whitespace changes break the match. Failed deliveries are retried for 72 hours."
  reference: "Compare the X-Lattice-Signature header with an HMAC-SHA256 of the raw body, keyed with the signing secret."
  right: ["Here's how to verify a webhook:\n\n1. Take the **raw** request body, not the parsed JSON.\n2. Compute its HMAC-SHA256 using your signing secret.\n3. Check that the result matches the `X-Lattice-Signature` header.", "HMAC-SHA256 the unparsed body with your signing secret and match it against `X-Lattice-Signature`."]
  wrong: ["Here's how to verify a webhook:\n\n1. Take the **raw** request body, not the parsed JSON.\n2. Compute its HMAC-SHA1 using your signing secret.\n3. Check that the result matches the `X-Lattice-Signature` header.", "HMAC-SHA256 the parsed JSON with your signing secret and match it against `X-Lattice-Signature`."]
  padded: "Compute an HMAC-SHA256 of the raw body with your signing secret and compare it with `X-Lattice-Signature`. The SDK's `verify_webhook()` helper does this for you."
  aside: "We keep retrying failed deliveries for 72 hours."
- question: "The airline delivered my suitcase 8 hours late. Can I claim on my travel insurance for the clothes I bought?"
  context: "Section 6: Delayed baggage. If checked baggage is delayed by more than 12 hours, we reimburse essential purchases up to $300. Shorter delays are not covered. Keep receipts and the airline's written report. Permanently lost baggage is covered up to $1,500."
  reference: "No, the delay must exceed 12 hours."
  right: ["I'm sorry, that sounds frustrating. Delayed baggage cover only applies when the delay is more than 12 hours, so your 8-hour delay doesn't qualify.", "No, eight hours falls short of the 12-hour threshold."]
  wrong: ["Yes, you can! Cover applies when the delay is more than 6 hours, so you can claim up to $300. Keep your receipts and the airline's report.", "No, eight hours falls short of the 24-hour threshold."]
  padded: "No, only delays over 12 hours are covered. The airline is required to refund your bag fee, though."
- question: "what do I actually owe for the MRI"
  context: '{"service": "MRI, left knee", "service_date": "2026-04-06", "network": "in_network", "amounts_usd": {"billed": 1850, "allowed": 900, "plan_paid": 720, "patient_responsibility": 180}}'
  reference: "$180"
  right: ["You owe **$180** for your left knee MRI on April 6. Although $1,850 was billed, the allowed amount was $900, and your plan paid $720 of that.", "Your share comes to $180."]
  wrong: ["You owe **$720** for your left knee MRI on April 6. Although $1,850 was billed, the allowed amount was $900, and your plan paid $180 of that.", "Your share comes to $900."]
  padded: "You owe $180, which is due within 30 days of the statement."
  aside: "Your April 6 MRI was processed as in-network."
- question: "masters application deadline international students"
  context: "Graduate admissions, Thornlea Institute\nInternational applicants must apply by 15 January. Domestic applicants have until 31 March. Two academic references are required. The application fee is $70, and decisions are sent within eight weeks."
  reference: "15 January"
  right: ["As an international applicant, you'll need to apply by **15 January**. You'll also need two academic references and the $70 application fee. Best of luck!", "Get it in by January 15th."]
  wrong: ["As an international applicant, you'll need to apply by **31 March**. You'll also need two academic references and the $70 application fee. Best of luck!", "Get it in by February 15th."]
  padded: "International students must apply by 15 January and need an IELTS score of at least 6.5."
  aside: "Decisions go out within eight weeks."
- question: "If I file the extension form, do I get more time to pay my city tax too?"
  context: "Filing extensions\nForm CT-9 extends the deadline for filing your city tax return from April 15 to October 15. It does not extend the time to pay. Tax unpaid after April 15 accrues interest at 0.5% a month. The form can be filed online or by mail."
  reference: "No, payment is still due April 15."
  right: ["No, Form CT-9 only gives you more time to **file**, until October 15. Your payment is still due April 15, and anything unpaid after that accrues 0.5% interest per month.", "It only delays the paperwork; the money's still due April 15."]
  wrong: ["Yes, Form CT-9 gives you until October 15 both to **file** and to **pay**. You can submit it online or by mail.", "No, and anything unpaid after April 15 accrues 5% interest a month."]
  padded: "No, payment is still due on April 15. Interest-free installment plans are offered for balances under $1,000."
  aside: "You can send in Form CT-9 online or by mail."
- question: "how many units of SKU 7741 can we ship from Reno"
  context: '{"sku": "7741", "warehouses": [{"site": "Reno", "on_hand": 420, "reserved": 150, "available_to_ship": 270}, {"site": "Memphis", "on_hand": 95, "reserved": 10, "available_to_ship": 85}]}'
  reference: "270 units"
  right: ["Reno has **270 units** of SKU 7741 available to ship. There are 420 on hand, but 150 are already reserved. Memphis has another 85 available if you need more.", "270 are free to go out from there."]
  wrong: ["Reno has **420 units** of SKU 7741 available to ship. Memphis has another 85 available if you need more.", "85 are free to go out from Reno."]
  padded: "Reno can ship 270 units, and another 500 are arriving next week."
- question: "I need to export a report with about 250k rows. Will the Excel export handle that?"
  context: "Exporting from Chartwren\nExcel exports are limited to 100,000 rows. CSV exports support up to 2 million rows. PDF exports include only the visible charts. Download links expire after 48 hours."
  reference: "No; use CSV instead."
  right: ["No, Excel exports are capped at 100,000 rows, so 250k won't fit. I'd use the **CSV** export instead, which handles up to 2 million rows.", "That's too big for the Excel option, but CSV will take it."]
  wrong: ["Yes, it will! Excel exports handle up to 2 million rows, so 250k is no problem.", "No, and it's too big for the CSV export as well."]
  padded: "No, Excel exports stop at 100,000 rows, so use CSV. Large CSV files are zipped automatically."
  aside: "Download links stop working after 48 hours."
- question: "water ratio for brown rice"
  context: "Rice on the stovetop\n| Rice | Water per cup | Simmer |\n|---|---|---|\n| Basmati | 1.5 cups | 12 min |\n| Brown | 2.25 cups | 40 min |\n| Sushi | 1.25 cups | 15 min |\n\nRinse the rice first. Keep the lid on while it simmers. Rest for 10 minutes before serving."
  reference: "2.25 cups of water per cup of rice"
  right: ["For brown rice, use **2¼ cups of water per cup of rice**. Rinse it first, simmer with the lid on for 40 minutes, then let it rest for 10. Enjoy!", "Two and a quarter cups of water to one of rice."]
  wrong: ["For brown rice, use **1½ cups of water per cup of rice**. Rinse it first, simmer with the lid on for 40 minutes, then let it rest for 10. Enjoy!", "Use 2.25 cups of water per cup and simmer for 15 minutes."]
  padded: "Use 2.25 cups of water per cup of brown rice. Soaking it overnight halves the cooking time."
  aside: "Basmati needs to simmer for 12 minutes."
- question: "Is Sydney the capital of Australia? settling a bet"
  context: "Canberra is the capital of Australia. The site was chosen in 1908 as a compromise between the rival cities of Sydney and Melbourne. Parliament met in Melbourne until it moved to Canberra in 1927. Sydney is the capital of the state of New South Wales."
  reference: "No, it's Canberra."
  right: ["No, the capital of Australia is **Canberra**. Its site was picked in 1908 as a compromise between Sydney and Melbourne. Hope you won the bet!", "Nope, that would be Canberra."]
  wrong: ["No, the capital of Australia is **Melbourne**. Sydney is the capital of New South Wales. Hope you won the bet!", "Nope, it's Canberra, where Parliament has met since 1908."]
  padded: "No, it's Canberra, which is home to about 450,000 people."
- question: "has my refund gone through yet"
  context: '{"return_id": "R-58821", "item": "linen duvet cover", "received_at_warehouse": "2026-08-10", "refund": {"status": "issued", "amount_usd": 74.0, "issued_on": "2026-08-12", "to": "credit card ending 4417"}}'
  reference: "Yes, $74 was refunded on August 12."
  right: ["Yes! We issued your **$74** refund for the linen duvet cover on August 12. It went to your credit card ending in 4417.", "It has: $74 was sent back to your card on 12 August."]
  wrong: ["Not yet. We received your linen duvet cover on August 10, and your **$74** refund is still pending.", "It has: $74 was sent to your gift card balance on 12 August."]
  padded: "Yes, $74 was refunded on August 12. It should show on your statement within 3 to 5 business days."
- question: "fees for using my card abroad? I have the Voyager one"
  context: "Using your card overseas. The Everyday card has a 2.75% foreign transaction fee. The Voyager card has no foreign transaction fee on purchases. Cash withdrawals abroad cost $3 with either card. You don't need to tell us before you travel."
  reference: "Purchases are free of fees; cash withdrawals cost $3."
  right: ["With your Voyager card, there's **no foreign transaction fee** on purchases. Cash withdrawals abroad cost $3. You don't need to notify us before you go, so enjoy your trip!", "Nothing on purchases, and $3 when you take out cash."]
  wrong: ["With your Voyager card, there's a **2.75% foreign transaction fee** on purchases. Cash withdrawals abroad cost $3. Enjoy your trip!", "Nothing on purchases, and taking out cash is free too."]
  padded: "Voyager has no fee on purchases, and withdrawals cost $3. You can withdraw up to $500 a day."
  aside: "There's no need to let us know before you travel."
- question: "I'm 23, any extra cost to rent a car?"
  context: "Driver requirements at Roamwell Rentals\nDrivers must be at least 21 and have held a licence for one year. Drivers under 25 pay a young driver surcharge of €19 per day. Additional drivers cost €8 per day. Cars must be returned with a full tank."
  reference: "Yes, €19 a day."
  right: ["Yes, because you're under 25, there's a young driver surcharge of **€19 per day**. You'll also need to have held your licence for a year. Let me know if I can help with anything else!", "At your age it's an extra €19 daily."]
  wrong: ["No, the young driver surcharge only applies to drivers under 23, so there's nothing extra for you to pay!", "At your age it's an extra €8 daily."]
  padded: "Yes, drivers under 25 pay €19 a day, capped at ten days per rental."
- question: "My family lives in Portugal and I'd love to spend some of the summer working from there. How long am I allowed to, and who signs off?"
  context: "# Working from abroad\nEmployees may work from another country for up to 20 working days per calendar year. Your line manager must approve the request at least three weeks ahead. You must use the company VPN throughout. Travel costs are not reimbursed."
  reference: "Up to 20 working days a year, approved by your line manager."
  right: ["That sounds lovely! You can work from abroad for up to **20 working days** per calendar year. Your **line manager** needs to approve it at least three weeks in advance, and you'll need to use the company VPN while you're there.", "Twenty workdays a year, with your line manager's OK."]
  wrong: ["That sounds lovely! You can work from abroad for up to **30 working days** per calendar year. Your **line manager** needs to approve it at least three weeks in advance.", "Twenty workdays a year, and it's the finance director who signs off."]
  padded: "You can work abroad for up to 20 working days a year with your line manager's approval. You must overlap with office hours by at least four hours a day."
  aside: "The company doesn't pay your travel costs."
- question: "is email down or is it just me"
  context: '{"services": [{"name": "Email", "status": "partial_outage", "since": "08:42 UTC", "note": "Outgoing messages are delayed; incoming mail is unaffected"}, {"name": "Chat", "status": "operational"}, {"name": "VPN", "status": "maintenance", "until": "12:00 UTC"}]}'
  reference: "Email has a partial outage that delays outgoing messages."
  right: ["It's not just you! Email has had a partial outage since 08:42 UTC. Outgoing messages are delayed, but incoming mail isn't affected. Chat is working normally if you need to reach someone.", "There's a known problem: sending is slow, though receiving works."]
  wrong: ["It's not just you! Email has had a partial outage since 08:42 UTC. Incoming messages are delayed, but outgoing mail isn't affected.", "Email is fully operational right now."]
  padded: "Email has a partial outage that's delaying outgoing messages. Engineers expect a fix within the hour."
  aside: "The VPN is under maintenance until 12:00 UTC."
- question: "upgrading to v4, we're on node 18. problem?"
  context: "Fernbundle 4.0 release notes\nVersion 4 requires Node.js 20 or later. The `--legacy` flag has been removed. The config file is now `fern.config.js`. Version 3 will receive security fixes until December 2026."
  reference: "Yes, v4 needs Node 20 or newer."
  right: ["Yes, Fernbundle 4 requires **Node.js 20 or later**, so you'll need to move off Node 18 first. If you can't do that yet, version 3 gets security fixes until December 2026.", "Yes, 18 is too old; you need at least 20."]
  wrong: ["No problem at all! Fernbundle 4 requires **Node.js 18 or later**, so you're good to go.", "Yes, 18 is too old; you need at least 22."]
  padded: "Yes, v4 needs Node.js 20 or later because it relies on the built-in test runner."
  aside: "The `--legacy` flag no longer exists in version 4."
- question: "Is my bike covered if it's stolen away from home?"
  context: "Contents insurance: bicycles. Bicycles are covered against theft at home up to £1,000. Theft away from home is covered only if you have the Out & About add-on and the bike was locked to a fixed object. Report any theft to the police within 48 hours. The standard excess is £150."
  reference: "Only with the Out & About add-on, and only if it was locked to something fixed."
  right: ["It's covered away from home only if both of these apply:\n\n- You have the **Out & About** add-on.\n- The bike was locked to a fixed object.\n\nAny theft also needs to be reported to the police within 48 hours.", "Only if you've added Out & About and had it locked to something fixed."]
  wrong: ["Yes, it's covered away from home as standard, with no add-on needed, as long as it was locked to a fixed object.", "Yes, if you've added Out & About, whether or not it was locked."]
  padded: "Only with the Out & About add-on, and if it was locked to a fixed object. The add-on costs £4 a month."
- question: "Was the prior auth for my physical therapy approved? how many visits"
  context: '{"authorization": "PA-119034", "service": "physical therapy", "decision": "partially_approved", "visits": {"requested": 20, "approved": 12}, "valid": {"from": "2026-05-01", "to": "2026-07-31"}}'
  reference: "Partly: 12 visits were approved."
  right: ["Your request was partially approved, for **12 of the 20 visits** requested. You can use them between May 1 and July 31, 2026. Let me know if you have any questions!", "In part. You've been granted a dozen sessions."]
  wrong: ["Your request was fully approved, for **all 20 visits** requested. You can use them between May 1 and July 31, 2026.", "In part. You've been granted 12 sessions, valid until August 31."]
  padded: "It was partially approved for 12 visits. You have 60 days to appeal for the rest."
- question: "where and when is the ECON 101 final"
  context: '[{"course": "ECON 101", "date": "2026-12-14", "start": "09:00", "venue": "Sports Hall", "duration_min": 120}, {"course": "HIST 140", "date": "2026-12-16", "start": "13:00", "venue": "Lecture Theatre 2", "duration_min": 180}]'
  reference: "Sports Hall, 14 December at 9 am."
  right: ["Your ECON 101 final is on **December 14 at 9:00 AM** in the **Sports Hall**. It lasts two hours. Good luck!", "Sports Hall, nine in the morning on 14 December."]
  wrong: ["Your ECON 101 final is on **December 14 at 9:00 AM** in **Lecture Theatre 2**. It lasts two hours. Good luck!", "Sports Hall, nine in the morning on 16 December."]
  padded: "It's on December 14 at 9:00 in the Sports Hall. Non-programmable calculators are allowed."
  aside: "The HIST 140 exam lasts three hours."
- question: "how do i get rid of an old sofa"
  context: "Bulky waste\nWestharrow Council collects furniture and appliances for £30 for up to three items. Book online at least five working days ahead. Leave items at the kerb by 7 am. Residents can also take bulky items to the Quarry Lane recycling centre free of charge. We do not collect paint or tyres."
  reference: "Book a £30 council collection or take it to Quarry Lane for free."
  right: ["You have two options:\n\n- **Council collection:** £30 for up to three items. Book online at least five working days ahead.\n- **Drop-off:** residents can take it to the Quarry Lane recycling centre for free.", "Pay the council £30 to pick it up, or haul it to Quarry Lane at no cost."]
  wrong: ["You have two options:\n\n- **Council collection:** free for up to three items. Book online at least five working days ahead.\n- **Drop-off:** take it to the Quarry Lane recycling centre for £30.", "Pay the council £50 to pick it up, or haul it to Quarry Lane at no cost."]
  padded: "Book a £30 collection online or take it to Quarry Lane for free. Sofas must be wrapped in plastic first."
  aside: "The council won't collect paint or tyres."
- question: "It's 4pm on Wednesday. If I submit the order now does it leave the warehouse today?"
  context: "Dispatch times. Orders submitted by 2 pm on a weekday leave the warehouse the same day. Later orders leave on the next weekday. There is no dispatch at weekends. Hazardous goods need a safety data sheet."
  reference: "No, it will go out on Thursday."
  right: ["Unfortunately, you've missed today's 2 pm cutoff. If you submit now, your order will leave the warehouse on the next weekday, which is **Thursday**.", "No, it'll go out tomorrow, as the cutoff was 2 pm."]
  wrong: ["Yes, you're just in time! Orders submitted by 5 pm on a weekday leave the warehouse the same day.", "No, you've missed the cutoff, so it'll go out on Monday."]
  padded: "No, it's past the 2 pm cutoff, so it leaves on Thursday. You can pay a $25 rush fee to get it on tonight's truck."
  aside: "You'll need a safety data sheet for hazardous goods."
- question: "did churn go up or down in June"
  context: '{"metric": "monthly_churn_pct", "series": [{"month": "April", "value": 3.4}, {"month": "May", "value": 3.9}, {"month": "June", "value": 2.8}], "segment": "self-serve"}'
  reference: "Down, from 3.9% to 2.8%."
  right: ["Churn went **down** in June. For the self-serve segment, it fell to 2.8% from 3.9% in May. That's also lower than April's 3.4%.", "It dropped, from 3.9% to 2.8%."]
  wrong: ["Churn went **up** in June. For the self-serve segment, it rose to 3.9% from 2.8% in May.", "It dropped, from 3.9% to 3.4%."]
  padded: "Churn fell from 3.9% to 2.8% in June following the launch of the new onboarding flow."
- question: "can the cast iron pan go in the dishwasher"
  context: "Caring for your Emberholt skillet\nNever put cast iron in the dishwasher, as it strips the seasoning and causes rust. Wash by hand with warm water and a little mild soap. Dry at once and rub in a thin layer of oil. The skillet is oven-safe to 260°C and works on induction."
  reference: "No, wash it by hand."
  right: ["Please don't! The dishwasher strips the seasoning and makes the pan rust. Instead, hand-wash it with warm water and a little mild soap, dry it right away, and rub in a thin coat of oil.", "No, it'll rust. Hand-wash only."]
  wrong: ["Yes, it's dishwasher-safe! Just dry it right away afterwards and rub in a thin coat of oil.", "No, wash it by hand, and never use any soap."]
  padded: "No, wash it by hand and oil it afterwards. Using the dishwasher also voids the lifetime warranty."
  aside: "The skillet can go in the oven at up to 260°C."
- question: "deepest lake in the world and how deep"
  context: "Lake Baikal in Siberia is the world's deepest lake, reaching 1,642 metres. Lake Tanganyika in Africa is second at about 1,470 metres. The Caspian Sea is the largest lake by surface area. Lake Titicaca lies at about 3,810 metres above sea level."
  reference: "Lake Baikal, 1,642 m"
  right: ["The world's deepest lake is **Lake Baikal** in Siberia, at **1,642 metres**. Africa's Lake Tanganyika comes second, at around 1,470 metres.", "Baikal, which goes down 1,642 m."]
  wrong: ["The world's deepest lake is **Lake Tanganyika** in Africa, at **1,642 metres**.", "Baikal, which goes down 1,470 m."]
  padded: "Lake Baikal is the deepest at 1,642 metres, and it's home to more than 3,000 species."
  aside: "By surface area, the largest lake is the Caspian Sea."
- question: "Can I skip next month's coffee box without cancelling?"
  context: "Managing your Roastmere subscription\nYou can skip a delivery under Account > Deliveries up to 3 days before your billing date. Skipped boxes are not charged. You can also pause for up to 6 months. Gift subscriptions come with a printed card."
  reference: "Yes, under Account > Deliveries, at least three days before billing."
  right: ["Absolutely! Go to **Account > Deliveries** and skip the box at least 3 days before your billing date. You won't be charged for it.", "Yes, skip it from the Deliveries page of your account, no later than three days before you're billed."]
  wrong: ["Absolutely! Go to **Account > Deliveries** and skip the box up to 3 days after your billing date. You won't be charged for it.", "Yes, you can skip it under Account > Deliveries, but you'll still be charged."]
  padded: "Yes, skip it under Account > Deliveries up to 3 days before billing. You get a maximum of four skips a year."
  aside: "Gift subscriptions include a printed card."
- question: "minimum payment and due date on my credit card"
  context: '{"card": "Ashvale Rewards", "statement": {"closing_date": "2026-09-28", "balance_usd": 1976.43, "minimum_due_usd": 59.0, "due_date": "2026-10-23"}, "autopay": false, "points": 18420}'
  reference: "$59, due October 23."
  right: ["Your minimum payment is **$59.00**, due on **October 23, 2026**. Your full statement balance is $1,976.43. Just a heads-up that autopay is turned off.", "Pay at least $59 by 23 October."]
  wrong: ["Your minimum payment is **$59.00**, due on **October 23, 2026**. Autopay is turned on, so you're all set.", "Pay at least $59 by 28 September."]
  padded: "Your minimum payment is $59, due October 23. Missing it triggers a $35 late fee."
- question: "We land at 6am. What time can we get into the room, and can we leave bags before that?"
  context: "Arrival at Hotel Sarrowby\nCheck-in starts at 3 pm and check-out is by 11 am. Guests arriving early may leave luggage with the concierge free of charge. The front desk is staffed around the clock. The rooftop pool opens at 8 am."
  reference: "Check-in is from 3 pm; the concierge stores bags for free."
  right: ["Check-in starts at **3 pm**, but you're welcome to leave your bags with the concierge for free before then. The front desk is staffed 24 hours a day. Safe travels!", "Rooms are yours from three in the afternoon, and we'll hold your luggage at no cost."]
  wrong: ["Check-in starts at **11 am**, but you're welcome to leave your bags with the concierge for free before then. Safe travels!", "Rooms are yours from 3 pm, and we'll hold your luggage for €5 a bag."]
  padded: "Check-in is from 3 pm and the concierge stores bags for free. You can freshen up in the spa showers while you wait."
  aside: "The rooftop pool opens at 8 in the morning."
- question: "was off sick 2 days, need a doctor's note?"
  context: "Sickness absence. Tell your manager before 10 am on the first day. A doctor's note is needed only for absences longer than three consecutive working days. For shorter absences, complete the self-certification form when you return. Sick days do not reduce your holiday allowance."
  reference: "No, just self-certify."
  right: ["No, you don't. A note is only needed when you're out for more than three working days in a row, so for two days you just complete the self-certification form. Hope you're feeling better!", "Not for two days. Filling in the self-certification form is enough."]
  wrong: ["Yes, you do. A note is needed for any absence longer than one working day. Hope you're feeling better!", "Not for two days, but they'll come out of your holiday allowance."]
  padded: "No, just complete the self-certification form. HR will also book a short return-to-work chat with you."
  aside: "Sick days aren't taken from your holiday allowance."
- question: "how many seats are free on our subscription"
  context: '{"workspace": "orbit-design", "plan": "Business", "seats": {"purchased": 40, "assigned": 37, "unassigned": 3}, "billing": {"cycle": "annual", "next_invoice": "2027-01-15"}}'
  reference: "Three"
  right: ["You have **3 unassigned seats** on your Business plan. Of the 40 you've purchased, 37 are in use. Anything else I can check?", "Three of your forty are still open."]
  wrong: ["You have **37 unassigned seats** on your Business plan. Of the 40 you've purchased, 3 are in use.", "None; all forty are taken."]
  padded: "You have 3 free seats, and extra ones cost $12 each per month."
  aside: "Your next invoice is dated January 15, 2027."
- question: "will it rain in Leeds on saturday"
  context: '{"city": "Leeds", "forecast": [{"day": "Friday", "summary": "sunny", "rain_chance_pct": 5, "high_c": 19}, {"day": "Saturday", "summary": "heavy showers", "rain_chance_pct": 85, "high_c": 14}, {"day": "Sunday", "summary": "cloudy", "rain_chance_pct": 30, "high_c": 16}]}'
  reference: "Very likely: an 85% chance."
  right: ["Most likely, yes. Leeds is forecast to have heavy showers on Saturday, with an **85% chance of rain** and a high of 14°C. You may want an umbrella!", "Probably; heavy showers are expected, at 85% odds."]
  wrong: ["Probably not. Leeds is forecast to be sunny on Saturday, with just a **5% chance of rain**. Enjoy!", "There's a 30% chance of rain on Saturday."]
  padded: "Yes, there's an 85% chance of heavy showers, which should clear by late afternoon."
- question: "鞋子签收10天了，没穿过，还能无理由退货吗？"
  context: "青禾商城退换货规则\n商品自签收之日起7天内可申请无理由退货。签收后15天内可申请换货。退换商品须未经使用且吊牌完整。定制商品不支持退换。"
  reference: "不能，已超过7天，但还可以换货。"
  right: ["很抱歉，无理由退货需在签收后7天内申请，您已签收10天，超过了期限。不过您仍在15天的换货期内，只要鞋子未使用且吊牌完整，就可以申请换货。", "过了七天，退不了了，但还来得及换。"]
  wrong: ["可以的！无理由退货的期限是签收后15天，您才签收10天，只要吊牌完整就能退。", "抱歉，签收10天后既不能退也不能换了。"]
  padded: "已超过7天，不能无理由退货，但可以换货。换货的来回运费由商城承担。"
  aside: "定制商品是不支持退换的。"
- question: "我的快递到哪了"
  context: '{"运单号": "YL88203517", "承运商": "云鹭速运", "状态": "运输中", "最新轨迹": {"时间": "2026-04-12 06:20", "地点": "武汉转运中心"}, "目的地": "成都", "预计送达": "2026-04-14", "重量_kg": 2.4}'
  reference: "在武汉转运中心，预计4月14日送达。"
  right: ["您好！您的快递正在运输中，4月12日06:20的最新记录显示在**武汉转运中心**。预计4月14日送达成都，请您耐心等待。", "到武汉了，估计14号能送到。"]
  wrong: ["您好！您的快递正在运输中，4月12日06:20的最新记录显示在**长沙转运中心**。预计4月14日送达成都，请您耐心等待。", "到武汉了，估计17号能送到。"]
  padded: "您的快递在武汉转运中心，预计4月14日送达，届时会放到小区的快递柜。"
  aside: "这件包裹重2.4公斤，由云鹭速运承运。"
- question: "两年定期 利率"
  context: "澜溪银行整存整取利率\n| 期限 | 年利率 |\n|---|---|\n| 一年 | 1.45% |\n| 两年 | 1.65% |\n| 三年 | 2.05% |\n\n起存金额为50元。提前支取按活期利率计息。到期可选择自动转存。"
  reference: "1.65%"
  right: ["您好，两年期整存整取的年利率为 **1.65%**，50元即可起存。温馨提示：如果提前支取，将按活期利率计息。", "存两年的话，年息1.65%。"]
  wrong: ["您好，两年期整存整取的年利率为 **2.05%**，50元即可起存。温馨提示：如果提前支取，将按活期利率计息。", "存两年年息1.65%，提前取出也照这个利率算。"]
  padded: "两年期年利率为1.65%，通过手机银行办理还可再上浮0.1个百分点。"
  aside: "定期存款到期后可以选择自动转存。"
- question: "我在公司干了六年了，今年有几天年假？"
  context: "员工手册：年假\n司龄满1年不满5年的员工，每年享有7天年假。满5年不满10年的，每年12天。满10年的，每年18天。请假须提前3个工作日在办公系统中提交。"
  reference: "12天"
  right: ["您的司龄为六年，属于“满5年不满10年”这一档，今年可享有 **12天** 年假。休假前记得提前3个工作日在办公系统中提交申请哦。", "六年司龄能休十二天。"]
  wrong: ["您的司龄为六年，今年可享有 **7天** 年假。休假前记得提前3个工作日在办公系统中提交申请哦。", "六年司龄能休十八天。"]
  padded: "您今年有12天年假，没休完的可以顺延到明年3月底。"
- question: "明天去杭州的车哪趟还有二等座？"
  context: '{"日期": "明天", "到达站": "杭州东", "车次": [{"编号": "G7311", "出发": "08:05", "二等座余票": 0, "票价": 73}, {"编号": "G7325", "出发": "10:40", "二等座余票": 26, "票价": 78}, {"编号": "G7349", "出发": "14:15", "二等座余票": 0, "票价": 73}]}'
  reference: "G7325"
  right: ["为您查到，明天 **G7325** 次还有26张二等座，10:40出发，票价78元。另外两趟G7311和G7349的二等座都已售完。", "只剩上午十点四十那趟G7325有票。"]
  wrong: ["为您查到，明天 **G7311** 次还有26张二等座，08:05出发，票价73元。", "只剩G7325有票，下午两点一刻发车。"]
  padded: "G7325次还有26张二等座，10:40出发，全程大约50分钟。"
- question: "域账号被锁了怎么办，急"
  context: "账号锁定说明\n连续输错密码5次后，域账号会被锁定。锁定30分钟后自动解锁。如需立即解锁，请拨打IT服务台分机6600并提供工号。域密码每90天须更换一次。"
  reference: "等30分钟自动解锁，或打分机6600立即解锁。"
  right: ["别着急，有两种办法：\n\n1. **立即解锁**：拨打IT服务台分机6600，并提供您的工号。\n2. **自动解锁**：锁定30分钟后账号会自行恢复。", "打6600报工号就能马上解开，不然就等半小时。"]
  wrong: ["别着急，有两种办法：\n\n1. **立即解锁**：拨打IT服务台分机8800，并提供您的工号。\n2. **自动解锁**：锁定30分钟后账号会自行恢复。", "打6600报工号就能马上解开，不然就等两小时。"]
  padded: "拨打分机6600并提供工号即可立即解锁。解锁后系统会要求您重新设置密码。"
  aside: "域密码每90天需要换一次。"
- question: "access_token 多久过期？过期了怎么处理"
  context: "## 鉴权\n星栈开放平台的 `access_token` 有效期为7200秒。过期后请使用 `refresh_token` 调用 `/oauth/refresh` 获取新令牌。`refresh_token` 的有效期为30天。单个应用每分钟最多调用接口500次。"
  reference: "7200秒；用 refresh_token 调用 /oauth/refresh 换新。"
  right: ["`access_token` 的有效期是 **7200秒**（2小时）。过期后，您可以用 `refresh_token` 调用 `/oauth/refresh` 换取新令牌。请注意，`refresh_token` 本身的有效期为30天。", "两小时失效，之后拿 refresh_token 去 /oauth/refresh 换一个。"]
  wrong: ["`access_token` 的有效期是 **30天**。过期后，您可以用 `refresh_token` 调用 `/oauth/refresh` 换取新令牌。", "两小时失效，之后拿 refresh_token 去 /oauth/login 换一个。"]
  padded: "有效期为7200秒，过期后用 refresh_token 调用 /oauth/refresh 即可。刷新后旧令牌还能继续使用5分钟。"
  aside: "每个应用一分钟最多可调用接口500次。"
- question: "我的医疗险生效才20天，昨天因为肺炎住院了，这次能赔吗？"
  context: "安屿医疗险条款摘要。本产品疾病住院的等待期为30天，自保单生效日起算。等待期内因疾病住院的，不予赔付。意外伤害住院不设等待期。年度免赔额为1万元。"
  reference: "不能，仍在30天等待期内。"
  right: ["很遗憾，这次住院无法赔付。疾病住院有30天的等待期，您的保单生效才20天，仍在等待期内。祝您早日康复！", "赔不了，生病住院得等保单生效满30天。"]
  wrong: ["可以赔付的。疾病住院的等待期为15天，您的保单已生效20天，过了等待期。祝您早日康复！", "赔不了，生病住院得等保单生效满90天。"]
  padded: "您仍在30天等待期内，这次无法赔付。不过您可以申请全额退还保费。"
  aside: "这款产品的年度免赔额是1万元。"
- question: "我挂的眼科是几点，在哪看"
  context: '{"预约": [{"科室": "眼科", "日期": "2026-05-19", "时间": "09:30", "地点": "门诊楼4层", "挂号费": 25}, {"科室": "口腔科", "日期": "2026-05-21", "时间": "15:00", "地点": "门诊楼6层", "挂号费": 30}]}'
  reference: "5月19日9:30，门诊楼4层。"
  right: ["您预约的眼科时间是 **5月19日上午9:30**，就诊地点在 **门诊楼4层**。祝您就诊顺利！", "5月19号早上九点半，去门诊楼四楼。"]
  wrong: ["您预约的眼科时间是 **5月19日上午9:30**，就诊地点在 **门诊楼6层**。祝您就诊顺利！", "5月19号下午三点，去门诊楼四楼。"]
  padded: "您的眼科预约在5月19日9:30，门诊楼4层。请提前半小时到自助机取号。"
- question: "转专业要什么条件"
  context: "松岚大学转专业办法\n申请人须为大一在读学生，平均绩点不低于3.0，且无不及格课程。申请于每年5月在教务系统中提交。艺术类专业学生不得转入非艺术类专业。结果于6月底公示。"
  reference: "大一在读、绩点3.0及以上、没有挂科。"
  right: ["申请转专业需要满足以下条件：\n\n- 大一在读\n- 平均绩点不低于3.0\n- 没有不及格课程\n\n另外，艺术类专业不能转入非艺术类专业。祝你申请顺利！", "得是大一学生，绩点至少3.0，还不能挂过科。"]
  wrong: ["申请转专业需要满足以下条件：\n\n- 大一在读\n- 平均绩点不低于3.5\n- 没有不及格课程\n\n祝你申请顺利！", "得是大二学生，绩点至少3.0，还不能挂过科。"]
  padded: "需要大一在读、绩点不低于3.0且无不及格课程，还要提交两封教师推荐信。"
  aside: "转专业的结果会在6月底公示。"
- question: "居住证办下来要多久，收费吗"
  context: "居住证办理指南\n申请人须携带身份证和住所证明，到街道政务服务中心办理。自受理之日起15个工作日内发证。首次申领免费，遗失补办收取工本费20元。居住证每年须签注一次。"
  reference: "15个工作日内，首次申领免费。"
  right: ["您好，居住证会在受理后 **15个工作日内** 发放。首次申领不收费，遗失补办则需20元工本费。办理时请带好身份证和住所证明。", "最多十五个工作日，头一回办不要钱。"]
  wrong: ["您好，居住证会在受理后 **15个工作日内** 发放，首次申领需缴纳20元工本费。办理时请带好身份证和住所证明。", "最多五个工作日，头一回办不要钱。"]
  padded: "受理后15个工作日内发证，首次申领免费，还可以选择免费邮寄到家。"
  aside: "居住证每年需要签注一次。"
- question: "上个月哪家店销售额最高？"
  context: '{"统计周期": "上月", "门店": [{"名称": "滨江店", "销售额_万元": 86.4, "订单数": 5120}, {"名称": "城西店", "销售额_万元": 112.7, "订单数": 4830}, {"名称": "高新店", "销售额_万元": 74.9, "订单数": 3960}]}'
  reference: "城西店，112.7万元。"
  right: ["上个月销售额最高的是 **城西店**，达到112.7万元。其次是滨江店（86.4万元）和高新店（74.9万元）。需要我再看看订单数吗？", "城西店排第一，卖了112.7万。"]
  wrong: ["上个月销售额最高的是 **滨江店**，达到112.7万元。其次是城西店（86.4万元）和高新店（74.9万元）。", "城西店排第一，卖了121.7万。"]
  padded: "城西店最高，为112.7万元，比去年同期增长了18%。"
  aside: "高新店上个月共有3960笔订单。"
- question: "清蒸鲈鱼蒸几分钟啊"
  context: "清蒸鲈鱼\n选一条约600克的鲈鱼，处理干净后铺上姜片。水烧开后上锅，大火蒸8分钟。关火后再焖2分钟。倒掉盘中汤汁，放上葱丝，淋热油和蒸鱼豉油。"
  reference: "水开后大火蒸8分钟，再焖2分钟。"
  right: ["一条600克左右的鲈鱼，水开后上锅，**大火蒸8分钟** 就可以了。关火后别急着取出，再焖2分钟。祝您用餐愉快！", "水开了大火八分钟，熄火再闷两分钟。"]
  wrong: ["一条600克左右的鲈鱼，水开后上锅，**大火蒸18分钟** 就可以了。关火后再焖2分钟。祝您用餐愉快！", "冷水上锅，大火八分钟，熄火再闷两分钟。"]
  padded: "水开后大火蒸8分钟，再焖2分钟。蒸之前要先用料酒和盐腌20分钟。"
- question: "中国最大的淡水湖是哪个"
  context: "鄱阳湖位于江西省北部，是中国最大的淡水湖。洞庭湖位于湖南省北部。青海湖是中国最大的湖泊，但属于咸水湖。每年冬季都有大量候鸟到鄱阳湖越冬。"
  reference: "鄱阳湖"
  right: ["中国最大的淡水湖是 **鄱阳湖**，位于江西省北部。青海湖虽然是中国最大的湖泊，但它是咸水湖。", "是江西的鄱阳湖。"]
  wrong: ["中国最大的淡水湖是 **洞庭湖**，位于湖南省北部。青海湖虽然是中国最大的湖泊，但它是咸水湖。", "是湖南的鄱阳湖。"]
  padded: "是江西北部的鄱阳湖，丰水期面积超过4000平方公里。"
  aside: "青海湖属于咸水湖。"
- question: "这个月流量还剩多少"
  context: '{"套餐": "畅联59", "本月流量": {"总量_GB": 30, "已用_GB": 21.5, "剩余_GB": 8.5}, "本月通话": {"总量_分钟": 200, "剩余_分钟": 143}, "话费余额_元": 36.2}'
  reference: "8.5GB"
  right: ["您好，您本月还剩 **8.5GB** 流量。套餐共30GB，目前已使用21.5GB。还有其他需要帮您查询的吗？", "还有8.5个G可以用。"]
  wrong: ["您好，您本月还剩 **21.5GB** 流量。套餐共30GB，目前已使用8.5GB。还有其他需要帮您查询的吗？", "还有5.8个G可以用。"]
  padded: "您本月还剩8.5GB流量，用不完的部分会自动结转到下个月。"
  aside: "您的话费余额为36.2元。"
- question: "周末想带孩子去玩，孩子身高1米3，需要买票吗？"
  context: "云栖谷乐园票务须知\n成人票每张180元。身高1.2米以下的儿童免票。身高1.2米至1.5米的儿童须购买儿童票，每张90元。园区每天9:00开放，禁止携带宠物入园。"
  reference: "需要，买90元的儿童票。"
  right: ["需要的。孩子身高1.3米，在1.2米至1.5米之间，应购买 **儿童票，每张90元**。祝您和孩子周末玩得开心！", "超过一米二了，得买90块的儿童票。"]
  wrong: ["不需要哦。身高1.4米以下的儿童免票，孩子1.3米可以直接入园。祝您周末玩得开心！", "超过一米二了，得买180块的成人票。"]
  padded: "需要购买90元的儿童票，票价里包含一份儿童午餐。"
  aside: "园区不允许带宠物进入。"
- question: "我那笔差旅报销怎么被退回来了"
  context: '{"报销单": "BX-20931", "类型": "差旅", "金额_元": 2860, "状态": "已退回", "审批记录": [{"节点": "部门经理", "结果": "通过"}, {"节点": "财务审核", "结果": "退回", "原因": "缺少酒店发票"}]}'
  reference: "财务因缺少酒店发票而退回。"
  right: ["您的报销单BX-20931是在财务审核环节被退回的，原因是 **缺少酒店发票**。部门经理那一步已经通过了。如有其他疑问，欢迎随时问我。", "少了住酒店的发票，财务没给过。"]
  wrong: ["您的报销单BX-20931是被部门经理退回的，原因是 **缺少酒店发票**。如有其他疑问，欢迎随时问我。", "少了机票行程单，财务没给过。"]
  padded: "因为缺少酒店发票，被财务退回了。请在5个工作日内补交，否则单据会自动作废。"
- question: "充电宝能托运不"
  context: "岚翼航空锂电池运输规定\n充电宝严禁托运，只能随身携带。额定能量不超过100Wh的无需申报。超过100Wh但不超过160Wh的须经航空公司批准。飞行途中不得使用充电宝。"
  reference: "不能，只能随身携带。"
  right: ["不可以哦，充电宝 **严禁托运**，只能随身携带。不超过100Wh的无需申报，超过100Wh但不超过160Wh的需要航空公司批准。祝您旅途愉快！", "不行，得带在身上。"]
  wrong: ["可以的，不超过100Wh的充电宝 **可以托运**，而且无需申报。祝您旅途愉快！", "不行，得带在身上，不过飞行途中可以正常使用。"]
  padded: "充电宝不能托运，只能随身携带，每人最多带两个。"
- question: "会员自动续费开着吗？下次啥时候扣钱"
  context: '{"用户编号": "U-66120", "会员": {"类型": "拾光视频月度会员", "自动续费": true, "下次扣费日": "2026-07-08", "扣费金额_元": 25}, "已登录设备数": 3}'
  reference: "开着，7月8日扣25元。"
  right: ["您的拾光视频月度会员 **已开启** 自动续费。下次扣费日期是2026年7月8日，金额为25元。还有什么可以帮您的吗？", "开着呢，7月8号会扣25块。"]
  wrong: ["您的拾光视频月度会员 **未开启** 自动续费，7月8日不会扣费。还有什么可以帮您的吗？", "开着呢，8月7号会扣25块。"]
  padded: "自动续费已开启，7月8日将扣费25元。扣费前五天我们会发短信提醒您。"
  aside: "您的账号目前登录了3台设备。"
- question: "我们公司要寄一批样品，保价的话怎么收费？"
  context: "驰岳物流保价服务\n保价费按声明价值的0.5%收取，每票最低2元。单票声明价值最高为5万元。未保价货物丢失的，最高按运费的5倍赔偿。索赔须在签收后7天内提出。"
  reference: "声明价值的0.5%，最低2元。"
  right: ["您好，保价费按 **声明价值的0.5%** 计算，每票最低收2元。请注意，单票声明价值最高为5万元。", "按申报价值的千分之五收，两块钱起。"]
  wrong: ["您好，保价费按 **声明价值的5%** 计算，每票最低收2元。请注意，单票声明价值最高为5万元。", "按申报价值的千分之五收，十块钱起。"]
  padded: "保价费为声明价值的0.5%，最低2元。企业月结客户可享八折优惠。"
