# What customers ask, and what the scripted model says when it has the article in front of it.
# `invented` is what it says when it hallucinates; `misread` takes the wrong fact from the article.
- article: Delivery times
  weight: 5
  questions:
    - How long does standard delivery take?
    - How many days will delivery take if I pick standard?
    - What's the usual delivery time with standard shipping?
  reference: Standard delivery takes 3 to 5 working days.
  answers:
    - Standard delivery takes 3 to 5 working days. If you need it sooner, express arrives the next working day when you order before 2 pm.
    - You can expect a standard order in 3 to 5 working days, or up to 8 if you live on an island or in a remote area.
    - It usually takes 3 to 5 working days. Bear in mind that we don't deliver on Sundays or public holidays.
  invented: Standard delivery takes 48 hours, and we deliver seven days a week.
  misread: Standard orders can take up to 8 working days.
- article: Delivery costs
  weight: 4
  questions:
    - How much do I have to spend to get free delivery?
    - Is there a minimum order for free shipping?
    - What does standard delivery cost, and when is it free?
  reference: Standard delivery is free on orders of $75 or more, and costs $4.95 otherwise.
  answers:
    - Standard delivery is free once your order reaches $75. Below that it costs $4.95.
    - Spend $75 or more and standard delivery is free; otherwise it's $4.95. Express is always $12.95.
    - Orders of $75 or more ship free with standard delivery, and smaller ones cost $4.95.
  invented: Delivery is free on every order over $40, and your first order always ships free.
  misread: Delivery costs $12.95, whatever the order's value.
- article: International shipping
  weight: 2
  questions:
    - Do you ship to Canada?
    - Can you send an order abroad? I live in Canada.
    - Is international shipping to Canada possible?
  reference: Yes, we ship to Canada. It takes 7 to 12 working days.
  answers:
    - Yes, we ship to Canada. Orders arrive in 7 to 12 working days, and you pay any customs duties on delivery.
    - We do ship to Canada. Allow 7 to 12 working days, and note that gas canisters and batteries can't be sent abroad.
  invented: Yes, we ship to Canada from our Toronto warehouse in 2 days, with all duties included.
- article: Missed deliveries
  weight: 2
  questions:
    - What happens if I'm not home when the courier comes?
    - I missed my delivery today. What happens now?
    - Nobody will be home for the delivery. Will the courier try again?
  reference: The courier tries again on the next working day. After a second miss, the parcel is held at a pickup point for 10 days.
  answers:
    - The courier will try again on the next working day. If you miss that one too, the parcel waits at the nearest pickup point for 10 days.
    - There's a second attempt on the next working day. After that your parcel is held at the nearest pickup point for 10 days, and you'll need photo ID to collect it.
  invented: The courier leaves the parcel with a neighbour and texts you a photo of their door.
- article: Lost parcels
  weight: 2
  questions:
    - My tracking hasn't moved for over a week. Is the parcel lost?
    - When does a parcel count as lost?
  reference: A parcel counts as lost when tracking has not moved for 7 days. We search for it and replace it free if it is not found.
  answers:
    - We treat a parcel as lost once its tracking hasn't moved for 7 days. We then open a search with the courier, and send a free replacement if it isn't found.
    - After 7 days without a tracking update, a parcel counts as lost. A search with the courier takes up to 3 working days, and if it doesn't turn up we replace it at no charge.
  invented: A parcel counts as lost after 21 days, and you then need to file a claim with the courier yourself.
- article: Collecting from a store
  weight: 2
  questions:
    - How soon can I pick up a click and collect order?
    - If I collect from the store, when will my order be ready?
  reference: Click and collect orders are usually ready within 4 hours.
  answers:
    - It's usually ready within 4 hours, and we'll email you when it is. The store keeps it for 14 days.
    - Click and collect orders are normally ready to pick up within 4 hours. Wait for our email before you set off.
  invented: Your order will be ready in 20 minutes in one of the lockers outside the store.
- article: Changing or cancelling an order
  weight: 3
  questions:
    - Can I change the delivery address after ordering?
    - I typed the wrong address on my order. Can I still change it?
  reference: Yes, until the order ships. Open the order in your account and choose Edit order.
  answers:
    - Yes, as long as the order hasn't shipped. Open it in your account and choose Edit order.
    - You can change the address any time until the order ships. Just open the order in your account and choose Edit order.
  invented: Yes, even after it has shipped. Rerouting a parcel costs $9 and is done in the courier's app.
- article: Ways to pay
  weight: 2
  questions:
    - Do you accept PayPal?
    - Can I pay with PayPal instead of a card?
  reference: Yes, PayPal is accepted.
  answers:
    - Yes, we accept PayPal, as well as Visa, Mastercard, American Express and Apple Pay.
    - You can pay with PayPal, yes. We also take Apple Pay, Visa, Mastercard and American Express.
  invented: We stopped accepting PayPal last spring, but you can pay by bank transfer or Bitcoin.
- article: Paying in instalments
  weight: 2
  questions:
    - Can I pay in instalments?
    - Is there a way to split my order into several payments?
  reference: Yes. Orders between $100 and $2,000 can be split into four interest-free payments.
  answers:
    - Yes, orders between $100 and $2,000 can be split into four interest-free payments. Choose Pay in four on the payment page.
    - If your order is between $100 and $2,000, you can spread it over four payments with no interest. The first is taken at checkout and the rest every two weeks.
  invented: Yes, any order can be paid over twelve months at 4.9% interest.
- article: Gift cards
  weight: 2
  questions:
    - Do gift cards expire?
    - How long is my gift card valid for?
  reference: Gift cards expire 24 months after purchase.
  answers:
    - Gift cards expire 24 months after purchase. Until then you can use yours online or in a store.
    - A gift card is valid for 24 months from the day it was bought, and any balance you don't spend stays on the card.
  invented: Our gift cards never expire, and you can cash out the balance at any till.
- article: Discount codes
  weight: 2
  questions:
    - Can I use two discount codes on one order?
    - I have two promo codes. Can I combine them?
  reference: No, only one discount code can be used per order.
  answers:
    - I'm afraid not. Only one discount code can be used per order.
    - No, it's one code per order. Enter the one you prefer in the basket before you go to checkout.
  invented: Yes, you can stack up to three codes, and the biggest discount is applied first.
- article: Price match
  weight: 1
  questions:
    - I found the same tent cheaper elsewhere. Do you price match?
    - Will you match another retailer's price?
  reference: Yes, for an identical item in stock at an authorised retailer, before buying or within 14 days afterwards.
  answers:
    - Yes, if the item is identical and in stock at an authorised retailer. Send us the link before you buy or within 14 days afterwards, and we'll credit the difference.
    - We match prices on identical items that an authorised retailer has in stock, but not marketplace sellers or auctions. You have up to 14 days after buying to send us the link.
  invented: Yes, and we beat any price by 10%, including eBay, for up to 90 days after purchase.
- article: Return window
  weight: 7
  questions:
    - How long do I have to return something?
    - What is your return window?
    - How many days do I get to return a jacket I haven't worn?
  reference: Unused items can be returned within 30 days of delivery, or 60 days for Trail Club members.
  answers:
    - You have 30 days from delivery to return unused items for a full refund. Trail Club members get 60 days.
    - Unused items can go back within 30 days of delivery, or 60 if you're in the Trail Club. They need their tags and original packaging.
    - Our return window is 30 days from delivery, and 60 days for Trail Club members.
  invented: You have 90 days to return anything, even if you've used it outdoors.
  misread: You have 60 days to return an item.
- article: Sending a return
  weight: 5
  questions:
    - How do I send an item back?
    - Where do I get a return label?
    - What do I need to do to start a return?
  reference: Open the order in your account, choose Start a return, print the prepaid label and drop the parcel at a post office.
  answers:
    - Open the order in your account, choose Start a return and print the prepaid label. Then drop the parcel at any post office.
    - Go to the order in your account and pick Start a return to print a prepaid label. Any post office will take the parcel, or you can hand the item in at one of our stores.
  invented: There's a return label inside every box. Call us and a driver will collect the parcel the same day.
- article: When refunds arrive
  weight: 6
  questions:
    - How long does a refund take?
    - When will my refund show on my statement?
    - You've received my return. When do I get my money back?
  reference: Refunds are issued within 2 working days of receiving the return, and take 5 to 7 working days to show.
  answers:
    - We issue the refund within 2 working days of receiving your return. It then takes 5 to 7 working days to show on your statement.
    - Once your return reaches us, we refund it within 2 working days. Allow another 5 to 7 working days for the money to appear on your original payment method.
  invented: Refunds are instant. The money is in your account within an hour of posting the parcel.
  misread: Your money comes back within 2 working days.
- article: Exchanges
  weight: 4
  questions:
    - Can I exchange my boots for a different size?
    - The fleece is too small. Can I swap it for another size?
    - Is it free to exchange for another colour?
  reference: Yes, exchanges for another size or colour are free. Choose Exchange when starting the return.
  answers:
    - Yes, exchanging for another size or colour is free. Choose Exchange when you start your return, and we'll send the new one as soon as the courier scans your parcel.
    - Of course. Size and colour exchanges are free; just select Exchange when you start the return.
  invented: Exchanges cost $7.50 each and can only be made in person at our flagship store.
- article: Items that cannot be returned
  weight: 2
  questions:
    - Can I return a climbing harness?
    - I bought the wrong helmet. Can it be returned?
  reference: No. Climbing ropes, harnesses and helmets cannot be returned, for safety reasons.
  answers:
    - Unfortunately not. For safety reasons, climbing ropes, harnesses and helmets can't be returned once they've left our warehouse.
    - I'm sorry, but no. We can't take back helmets, harnesses or climbing ropes, for safety reasons.
  invented: Yes, climbing gear can be returned within 45 days once our technicians have inspected it.
- article: Warranty cover
  weight: 4
  questions:
    - How long is the warranty on tents?
    - What warranty does my backpack have?
  reference: Tents and backpacks have a 5-year warranty.
  answers:
    - Tents and backpacks come with a 5-year warranty against faults in materials and workmanship.
    - It's covered for 5 years from the day of purchase. That includes faults in materials and workmanship, but not normal wear, accidents or sun damage.
  invented: Everything we sell has a lifetime warranty, which includes accidental damage.
  misread: The warranty covers it for 2 years.
- article: Damaged on arrival
  weight: 2
  questions:
    - My stove arrived broken. What should I do?
    - The lantern was damaged when it arrived. Can I get a replacement?
  reference: Send a photo within 48 hours of delivery and a replacement is shipped at no cost.
  answers:
    - I'm sorry about that. Send us a photo within 48 hours of delivery and we'll ship a replacement by express at no cost.
    - Please send us a photo within 48 hours of delivery, and we'll send a free replacement. There's no need to post the damaged one back unless we ask.
  invented: Post it back at your own expense within a week, and the manufacturer will decide on a replacement.
- article: Repairs
  weight: 1
  questions:
    - How much does it cost to repair a zip?
    - Can you fix a broken zip, and what would the repair cost?
  reference: A zip repair costs $25.
  answers:
    - A zip repair at our workshop costs $25 and takes about 3 weeks. You can book it on the Repairs page.
    - We repair zips for $25, even after the warranty has ended.
  invented: Zip repairs are free for life and are done in the store while you wait.
  misread: That repair costs $15.
- article: Resetting your password
  weight: 3
  questions:
    - I forgot my password. How do I reset it?
    - How can I get a new password? I can't sign in.
  reference: Choose Forgot password on the sign-in page to get a reset link by email.
  answers:
    - Choose Forgot password on the sign-in page and we'll email you a reset link. It expires after 30 minutes.
    - Click Forgot password on the sign-in page. You'll get an email with a reset link, which works once.
  invented: Text RESET to our support number and we'll send you a six-digit PIN that is valid for a week.
- article: Deleting your account
  weight: 1
  questions:
    - How do I delete my account?
    - I want my account and personal data deleted. Where do I do that?
  reference: Delete the account under Settings, then Privacy.
  answers:
    - Go to Settings, then Privacy, and delete your account there. We erase your personal data within 30 days, except for invoices.
    - You can do that under Settings, then Privacy. Be aware that it cancels any Trail Club points.
  invented: Accounts can only be deleted by sending a signed letter to our head office.
- article: Trail Club
  weight: 2
  questions:
    - How much is Trail Club membership?
    - What does it cost to join the Trail Club?
  reference: Trail Club membership costs $20 a year.
  answers:
    - Membership is $20 a year. You get free standard delivery on every order and a point for each dollar you spend.
    - The Trail Club costs $20 a year, which includes free standard delivery on all your orders.
  invented: The Trail Club costs $8 a month and gives you 25% off everything.
- article: Contacting us
  weight: 1
  questions:
    - When can I reach support by phone?
    - What hours does your team answer the phone?
  reference: From 8 am to 6 pm Eastern time, Monday to Friday.
  answers:
    - You can phone us from 8 am to 6 pm Eastern time, Monday to Friday. On Saturdays, live chat is open from 9 am to 1 pm.
    - Our team answers the phone Monday to Friday, between 8 am and 6 pm Eastern.
  invented: Our phone lines are open around the clock, every day of the year.
  misread: We are open on Saturdays from 9 am to 1 pm.
- article: Choosing a boot size
  weight: 2
  questions:
    - Do your hiking boots run true to size?
    - Which boot size should I order?
  reference: The boots run small, so order half a size larger than usual.
  answers:
    - Our hiking boots run small, so go half a size up from your everyday shoes.
    - They come up a little small. Order half a size larger than usual, and measure your feet in the evening with your hiking socks on.
  invented: Our boots run large, so order a full size down from your trainers.
- article: Washing waterproof jackets
  weight: 2
  questions:
    - How should I wash my waterproof jacket?
    - What's the right way to wash a rain jacket?
  reference: Wash it at 30 °C with a technical cleaner, without softener or bleach.
  answers:
    - Wash it at 30 °C with a technical cleaner, and never use fabric softener or bleach. Then tumble dry on low for 20 minutes.
    - Use a technical cleaner at 30 °C. Skip the softener and bleach, as they ruin the membrane.
  invented: Wash it at 60 °C with plenty of fabric softener, then iron it on high.
- article: Renting gear
  weight: 1
  questions:
    - Can I rent a tent, and how much is it?
    - What does it cost to rent a tent for a night?
  reference: Tents can be rented from the stores for $18 a night.
  answers:
    - Our stores rent out tents for $18 a night, with a $100 deposit. Reserve at least 2 days ahead.
    - You can rent a tent from our stores at $18 a night. The $100 deposit is released when you bring it back.
  invented: Tents rent for $45 a weekend, delivered to your campsite with no deposit.
  misread: It rents for $7 a night.
