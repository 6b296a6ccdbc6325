"""The models that predict the MOS, as scikit-learn estimators.

Some come from two papers. The "FFNN paper" is Rashid and Diyanat's (2025), on predicting P.1203's MOS of
Selenium sessions with a feed-forward network. The "augmentation paper" is Ahmed et al. (2025,
arXiv:2512.12736), "Personalized QoE Prediction: A Demographic-Augmented Machine Learning Framework for 5G
Video Streaming Networks".
"""
