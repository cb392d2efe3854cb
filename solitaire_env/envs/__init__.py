"""The Gymnasium environments, and the batch of games behind them."""
